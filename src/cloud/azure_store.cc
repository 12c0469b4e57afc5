// Carries out an ObjectStore's requests on one container of Azure Storage.
#include <algorithm>
#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/storage/blobs.hpp>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "cloud/safety_settings.h"
#include "cloud/stores.h"

namespace bergy::cloud {
namespace {

namespace blobs = Azure::Storage::Blobs;

class FixedToken final : public Azure::Core::Credentials::TokenCredential {
 public:
  explicit FixedToken(std::string token) : TokenCredential("adls.token"), token_(std::move(token)) {}

  Azure::Core::Credentials::AccessToken GetToken(
      const Azure::Core::Credentials::TokenRequestContext& /*request*/,
      const Azure::Core::Context& /*context*/) const override {
    return {token_, std::chrono::system_clock::now() + std::chrono::hours(1)};
  }

 private:
  std::string token_;
};

struct Container {
  Container(const Properties& properties, const std::string& authority) {
    const size_t at = authority.find('@');
    name = authority.substr(0, at);
    host = at == std::string::npos ? "" : authority.substr(at + 1);
    account = host.substr(0, host.find('.'));
    if (account.empty()) account = string_property(properties, "adls.account-name", "");
  }

  /// Java names the account in the key, by its host or its name; PyIceberg does not.
  std::optional<std::string> property(const Properties& properties, std::string_view key) const {
    return first_property(properties, {formatted("{}.{}", key, host), formatted("{}.{}", key, account), key});
  }

  std::string service_url(const Properties& properties) const {
    // In Java the "connection string" is only the endpoint.
    if (const auto url = property(properties, "adls.connection-string"))
      return std::string(without_trailing_slashes(*url));
    if (account.empty()) {
      throw InvalidInputError(
          "it names no storage account; write container@account.dfs.core.windows.net, or set "
          "adls.account-name");
    }
    const std::string scheme = string_property(properties, "adls.blob-storage-scheme", "https");
    if (const auto server = first_property(properties, {"adls.blob-storage-authority"}))
      return formatted("{}://{}{}", scheme, server->starts_with('.') ? account : *server + '/',
                       server->starts_with('.') ? *server : account);
    std::string server =
        first_property(properties, {"adls.account-host"})
            .value_or(host.find('.') == std::string::npos ? account + ".blob.core.windows.net" : host);
    if (const size_t dfs = server.find(".dfs."); dfs != std::string::npos) server.replace(dfs, 5, ".blob.");
    return formatted("{}://{}", scheme, server);
  }

  std::string name;
  std::string host;
  std::string account;
};

blobs::BlobClientOptions azure_options(const Properties& properties) {
  Azure::Core::Http::CurlTransportOptions transport;
  transport.CAInfo = transport_for(properties, "adls").ca_file;
  transport.ConnectionTimeout = kConnectTimeout;
  transport.NoSignal = true;
  blobs::BlobClientOptions options;
  options.Retry.MaxRetries = 0;
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(transport);
  return options;
}

blobs::BlobContainerClient connect_to_container(const Properties& properties, const std::string& authority) {
  const Container container(properties, authority);
  const blobs::BlobClientOptions options = azure_options(properties);
  if (const auto text = container.property(properties, "adls.connection-string");
      text && !text->starts_with("http"))
    return blobs::BlobContainerClient::CreateFromConnectionString(*text, container.name, options);

  const std::string url =
      formatted("{}/{}", container.service_url(properties), percent_encode(container.name));
  if (const auto sas = container.property(properties, "adls.sas-token"))
    return blobs::BlobContainerClient(url + (sas->starts_with('?') ? "" : "?") + *sas, options);
  if (const auto key = first_property(properties, {"adls.auth.shared-key.account.key", "adls.account-key"})) {
    const std::string account =
        first_property(properties, {"adls.auth.shared-key.account.name"}).value_or(container.account);
    return blobs::BlobContainerClient(
        url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account, *key), options);
  }
  if (bool_property(properties, "adls.anon", false)) return blobs::BlobContainerClient(url, options);
  std::shared_ptr<const Azure::Core::Credentials::TokenCredential> credential;
  Azure::Core::Credentials::TokenCredentialOptions sign_in;
  sign_in.Transport = options.Transport;
  if (const auto token = first_property(properties, {"adls.token"})) {
    credential = std::make_shared<FixedToken>(*token);
  } else if (const auto secret = first_property(properties, {"adls.client-secret"})) {
    credential = std::make_shared<Azure::Identity::ClientSecretCredential>(
        string_property(properties, "adls.tenant-id", ""), string_property(properties, "adls.client-id", ""),
        *secret, sign_in);
  } else {
    credential = std::make_shared<Azure::Identity::DefaultAzureCredential>(sign_in);
  }
  return blobs::BlobContainerClient(url, credential, options);
}

Azure::Core::IO::MemoryBodyStream as_body(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

/// The SDK has no time-out for a silent connection, only a deadline, which must allow for a large transfer.
Azure::Core::Context within_deadline() {
  return Azure::Core::Context().WithDeadline(std::chrono::system_clock::now() + (6 * kStallTimeout));
}

class AzureStore final : public ObjectStore {
 public:
  explicit AzureStore(blobs::BlobContainerClient container) : container_(std::move(container)) {}

  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    blobs::DownloadBlobOptions options;
    if (range) options.Range = Azure::Core::Http::HttpRange{range->offset, range->size};
    ObjectBytes reply;
    const bool is_in_range = call(416, [&] {
      const Azure::Core::Context context = within_deadline();
      const auto response = blob(path).Download(options, context);
      reply.object_size = response.Value.BlobSize;
      if (const Azure::ETag& tag = response.Value.Details.ETag; tag.HasValue())
        reply.version = tag.ToString();
      reply.bytes.resize(response.Value.ContentRange.Length.ValueOr(0));
      if (response.Value.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(reply.bytes.data()),
                                                 reply.bytes.size(), context) != reply.bytes.size())
        throw Azure::Core::Http::TransportException("the reply was cut short");
    });
    return is_in_range ? reply : ObjectBytes{"", size_of(path)};
  }

  int64_t size_of(const ObjectPath& path) override {
    int64_t size = 0;
    call([&] { size = blob(path).GetProperties({}, within_deadline()).Value.BlobSize; });
    return size;
  }

  ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& token) override {
    blobs::ListBlobsOptions options;
    options.Prefix = prefix.key;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    if (!token.empty()) options.ContinuationToken = token;
    ObjectPage page;
    const auto take = [&](const auto& response) {
      page.next_token = response.NextPageToken.ValueOr("");
      for (const blobs::Models::BlobItem& item : response.Blobs) {
        // An account with a hierarchical namespace lists its folders as blobs too.
        const bool is_folder = item.Details.Metadata.contains("hdi_isfolder");
        if (is_folder && !is_recursive) continue;
        const auto modified = static_cast<std::chrono::system_clock::time_point>(item.Details.LastModified);
        page.entries.push_back(
            {item.Name + (is_folder ? "/" : ""), item.BlobSize,
             std::chrono::duration_cast<std::chrono::milliseconds>(modified.time_since_epoch()).count()});
      }
    };
    call([&] {
      if (is_recursive) {
        take(container_.ListBlobs(options, within_deadline()));
        return;
      }
      const auto response = container_.ListBlobsByHierarchy("/", options, within_deadline());
      take(response);
      for (const std::string& folder : response.BlobPrefixes) page.entries.push_back({folder});
    });
    return page;
  }

  void put(const ObjectPath& path, std::string_view bytes) override {
    auto body = as_body(bytes);
    call([&] { blob(path).Upload(body, {}, within_deadline()); });
  }

  bool put_if_absent(const ObjectPath& path, std::string_view bytes) override {
    auto body = as_body(bytes);
    blobs::UploadBlockBlobOptions options;
    options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    return call(409, [&] { blob(path).Upload(body, options, within_deadline()); });
  }

  /// The id goes into the blocks' names, so that two uploads of one blob cannot mix.
  Upload begin_upload(const ObjectPath& /*path*/) override { return {.id = random_uuid()}; }

  void put_part(const ObjectPath& path, Upload& upload, std::string_view bytes) override {
    auto body = as_body(bytes);
    const std::string id = to_base64(formatted("{}{:06}", upload.id, upload.parts.size()));
    call([&] { blob(path).StageBlock(id, body, {}, within_deadline()); });
    upload.parts.push_back(id);
  }

  void complete_upload(const ObjectPath& path, const Upload& upload) override {
    call([&] { blob(path).CommitBlockList(upload.parts, {}, within_deadline()); });
  }

  /// Azure drops staged blocks when a list without them is committed, or else after a week. An older blob of
  /// that name must stay as it is.
  void abort_upload(const ObjectPath& path, const Upload& /*upload*/) override {
    blobs::CommitBlockListOptions options;
    options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    if (call(409, [&] { blob(path).CommitBlockList({}, options, within_deadline()); }))
      remove(path, {&path.key, 1});
  }

  void remove(const ObjectPath& /*bucket*/, std::span<const std::string> keys) override {
    constexpr size_t kMostInBatch = 256;
    while (!keys.empty()) {
      const auto some = keys.first(std::min(keys.size(), kMostInBatch));
      keys = keys.subspan(some.size());
      if (some.size() > 1 && remove_in_batch(some)) continue;
      for (const std::string& key : some)
        call(404, [&] { container_.GetBlobClient(key).Delete({}, within_deadline()); });
    }
  }

 private:
  blobs::BlockBlobClient blob(const ObjectPath& path) const {
    return container_.GetBlockBlobClient(path.key);
  }

  /// False if any is left. Not every kind of account, or of credential, allows batches.
  bool remove_in_batch(std::span<const std::string> keys) const {
    try {
      blobs::BlobContainerBatch batch = container_.CreateBatch();
      std::vector<Azure::Storage::DeferredResponse<blobs::Models::DeleteBlobResult>> replies;
      for (const std::string& key : keys) replies.push_back(batch.DeleteBlob(key));
      container_.SubmitBatch(batch, {}, within_deadline());
      for (const auto& reply : replies) call(404, [&] { reply.GetResponse(); });
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void call(const std::function<void()>& request) const { call(0, request); }

  /// Returns false if the request fails with `expected_status`.
  bool call(int expected_status, const std::function<void()>& request) const {
    const auto server = [&] { return printable_url(container_.GetUrl()); };
    try {
      request();
      return true;
    } catch (const Azure::Storage::StorageException& error) {
      const int status = static_cast<int>(error.StatusCode);
      if (error.ErrorCode == "ContainerNotFound")
        throw IoError(formatted("there is no container {}", server()));
      if (status == expected_status || (status == 412 && expected_status == 409)) return false;
      if (status == 404) throw NotFoundError(formatted("it does not exist at {}", server()));
      const std::string message = formatted("{} answered {} {}: {}", server(), status, error.ErrorCode,
                                            error.Message.substr(0, error.Message.find('\n')));
      if (is_transient_status(status)) throw TransientError(message);
      if (status == 401 || status == 403) throw AccessDeniedError(message);
      throw IoError(message);
    } catch (const Azure::Core::Http::TransportException& error) {
      throw TransientError(formatted("no reply from {}: {}", server(), error.what()));
    } catch (const Azure::Core::OperationCancelledException&) {
      throw TransientError(formatted("no reply from {} in time", server()));
    } catch (const Azure::Core::Credentials::AuthenticationException& error) {
      throw AccessDeniedError(formatted("cannot sign in to {}: {}", server(), error.what()));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw IoError(formatted("the exchange with {} failed: {}", server(), error.what()));
    }
  }

  blobs::BlobContainerClient container_;
};

}  // namespace

std::shared_ptr<ObjectStore> make_azure_store(const Properties& properties, const std::string& authority) {
  refuse_unknown_safety_settings(properties, "adls.");
  try {
    return std::make_shared<AzureStore>(connect_to_container(properties, authority));
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw InvalidInputError(formatted("the adls. properties are not valid: {}", error.what()));
  }
}

}  // namespace bergy::cloud
