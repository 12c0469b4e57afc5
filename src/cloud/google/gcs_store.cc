// Carries out an ObjectStore's requests on Google Cloud Storage, through its JSON API.
#include <aws/crt/checksum/CRC.h>

#include <atomic>

#include "base/bytes/byte_order.h"
#include "base/encodings.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "base/time/time_text.h"
#include "cloud/google/tokens.h"
#include "cloud/safety_settings.h"
#include "cloud/stores.h"

namespace bergy::cloud {
namespace {

/// Every chunk of a resumable upload but the last must be a multiple of this.
constexpr size_t kChunkUnitBytes = 256 << 10;
constexpr int kResumeIncomplete = 308;
constexpr int kUploadCancelled = 499;

struct ResumableUpload {
  size_t bytes_sent = 0;
  /// What did not fill a unit.
  std::string unsent;
  /// Of both.
  uint32_t checksum = 0;
};

uint32_t crc32c(std::string_view bytes, uint32_t so_far = 0) {
  return Aws::Crt::Checksum::ComputeCRC32C(
      {bytes.size(), reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()))}, so_far);
}

/// As the header `x-goog-hash` has it.
std::string hash_header(uint32_t checksum) {
  std::string bytes;
  append_big_endian(bytes, checksum);
  return "crc32c=" + to_base64(bytes);
}

ObjectEntry entry_from_json(Json object) {
  const auto size = parse_integer(object["size"].as_view());
  const auto time = read_date_and_time(object["updated"].as_view());
  if (!size || !time) throw CorruptFileError("an object's size or time is not valid");
  return {object["name"].as_string(), *size, static_cast<int64_t>(time->utc_nanos() / 1'000'000)};
}

/// The project that pays for the requests; empty if the bucket's owner does.
std::string paying_project(const Properties& properties) {
  if (auto project = first_property(properties, {"gcs.user-project"})) return *project;
  if (!bool_property(properties, "gcs.requester-pays", false)) return "";
  if (auto project = first_property(properties, {"gcs.project-id"})) return *project;
  throw InvalidInputError(
      "gcs.requester-pays needs the project to bill; set gcs.project-id or gcs.user-project");
}

std::vector<std::string> list_with_prefix(const Properties& properties, std::string_view key,
                                          std::string_view prefix) {
  std::vector<std::string> items;
  for (const std::string& item : split(string_property(properties, key, ""), ',')) {
    const std::string_view word = trim(item);
    if (!word.empty())
      items.push_back(formatted("{}{}", word.find('/') == std::string_view::npos ? prefix : "", word));
  }
  return items;
}

GoogleSignIn sign_in_for_storage(const Properties& properties) {
  GoogleSignIn sign_in;
  if (!first_property(properties, {"gcs.service.host"})) sign_in.universe = google_universe();
  if (const auto account = first_property(properties, {"gcs.impersonate.service-account"})) {
    const std::string server = first_property(properties, {"gcs.impersonate.endpoint"})
                                   .value_or("https://iamcredentials." + google_universe());
    sign_in.impersonation = Impersonation{
        resolve_url(server, formatted("v1/projects/-/serviceAccounts/{}:generateAccessToken",
                                      percent_encode(*account, "@"))),
        list_with_prefix(properties, "gcs.impersonate.delegates", "projects/-/serviceAccounts/"),
        integer_property(properties, "gcs.impersonate.lifetime-seconds", Impersonation().lifetime_seconds,
                         1)};
    sign_in.scopes =
        list_with_prefix(properties, "gcs.impersonate.scopes", "https://www.googleapis.com/auth/");
  }
  return sign_in;
}

class GcsStore final : public ObjectStore {
 public:
  explicit GcsStore(const Properties& properties)
      : http_(std::make_shared<HttpClient>(properties, "gcs")),
        retries_(store_retry_policy(properties, "gcs")),
        safety_(properties),
        paying_project_(paying_project(properties)),
        fixed_token_(string_property(properties, "gcs.oauth2.token", "")) {
    if (fixed_token_.empty() && !bool_property(properties, "gcs.no-auth", false))
      tokens_.emplace(http_, sign_in_for_storage(properties));
    if (const auto host = first_property(properties, {"gcs.service.host"})) {
      host_ = (scheme_of(*host).empty() ? "https://" : "") + std::string(without_trailing_slashes(*host));
      checks_conditions_ = false;
    }
  }

  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    HttpResponse reply = download(path, range);
    if (reply.status == 416) return {"", size_of(path)};
    if (reply.headers["content-encoding"] == "gzip" &&
        reply.headers["x-goog-stored-content-encoding"] != "gzip")
      throw IoError(formatted("{}, or a proxy before it, compressed the object", server()));
    const std::string& hashes = reply.headers["x-goog-hash"];
    if (reply.status == 200 && hashes.find("crc32c=") != std::string::npos &&
        hashes.find(hash_header(crc32c(reply.body))) == std::string::npos)
      throw TransientError(formatted("the reply from {} does not match its checksum", server()));
    return bytes_in_range({.bytes = std::move(reply.body), .version = reply.headers["x-goog-generation"]},
                          range, reply.headers["content-range"], server());
  }

  int64_t size_of(const ObjectPath& path) override {
    return read_json(object_url(path), [](Json object) { return entry_from_json(object).size; });
  }

  ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& token) override {
    Properties query{{"prefix", prefix.key},
                     {"fields", "kind,items(name,size,updated),prefixes,nextPageToken"}};
    if (!is_recursive) query["delimiter"] = "/";
    if (!token.empty()) query["pageToken"] = token;
    try {
      return read_json(formatted("{}?{}", objects_url("", prefix), to_form(query)), [](Json listing) {
        if (listing["kind"].as_view() != "storage#objects") throw CorruptFileError("it is not a listing");
        ObjectPage page{.next_token = string_or_empty(listing, "nextPageToken")};
        for (const Json object : items_of(listing, "items")) page.entries.push_back(entry_from_json(object));
        for (const std::string& folder : strings_of(listing, "prefixes")) page.entries.push_back({folder});
        return page;
      });
    } catch (const NotFoundError&) {
      throw IoError(formatted("{} has no bucket {}", server(), prefix.authority));
    }
  }

  void put(const ObjectPath& path, std::string_view bytes) override {
    const FinishScope finish;  // Or the object could appear after the clean-up has removed it.
    send(put_request(path, bytes, ""));
  }

  bool put_if_absent(const ObjectPath& path, std::string_view bytes) override {
    const auto put_conditionally = [&](const ObjectPath& target, std::string_view content) {
      return send(put_request(target, content, "&ifGenerationMatch=0"), 412).status != 412;
    };
    if (!checks_conditions_) probe_conditional_write(*this, path, put_conditionally, true, server());
    checks_conditions_ = true;
    return put_conditionally(path, bytes);
  }

  Upload begin_upload(const ObjectPath& path) override {
    const FinishScope finish;  // Only its reply lets us abort the upload.
    Headers headers = safety_.on_create;
    headers["content-type"] = "application/json";
    HttpResponse reply = send({"POST", upload_url(path, "resumable"), std::move(headers), "{}"});
    if (reply.headers["location"].empty()) throw IoError(formatted("{} began no upload", server()));
    return {.id = reply.headers["location"], .state = std::make_shared<ResumableUpload>()};
  }

  /// A failed part can be sent again whole, since GCS ignores the bytes that it has already.
  std::string put_part(const ObjectPath& /*path*/, const Upload& upload, const UploadPart& part) override {
    ResumableUpload& state = state_of(upload);
    std::string chunk = state.unsent + *part.bytes;
    std::string rest = chunk.substr(chunk.size() / kChunkUnitBytes * kChunkUnitBytes);
    chunk.resize(chunk.size() - rest.size());
    const size_t end = state.bytes_sent + chunk.size();
    if (!chunk.empty()) {
      Headers headers = safety_.on_create;
      headers["content-range"] = formatted("bytes {}-{}/*", state.bytes_sent, end - 1);
      if (send({"PUT", upload.id, headers, std::move(chunk)}, kResumeIncomplete).headers["range"] !=
          formatted("bytes=0-{}", end - 1))
        throw TransientError(formatted("{} kept only some of a part", server()));
    }
    state = {end, std::move(rest), crc32c(*part.bytes, state.checksum)};
    return "";
  }

  void complete_upload(const ObjectPath& /*path*/, const Upload& upload,
                       const std::vector<std::string>& /*parts*/) override {
    const FinishScope finish;  // As in `put`.
    const auto& [sent, rest, checksum] = state_of(upload);
    const size_t size = sent + rest.size();
    Headers headers = safety_.on_create;
    headers["content-range"] =
        formatted("bytes {}/{}", rest.empty() ? "*" : formatted("{}-{}", sent, size - 1), size);
    headers["x-goog-hash"] = hash_header(checksum);
    if (send({"PUT", upload.id, headers, rest}, kResumeIncomplete).status == kResumeIncomplete)
      throw TransientError(formatted("{} kept only some of the last part", server()));
  }

  void abort_upload(const ObjectPath& /*path*/, const Upload& upload) override {
    send({"DELETE", upload.id, {{"content-length", "0"}}}, kUploadCancelled);
  }

  void remove(const ObjectPath& bucket, std::span<const std::string> keys) override {
    for (const std::string& key : keys)
      send({"DELETE", object_url({bucket.scheme, bucket.authority, key})}, 404);
  }

  size_t most_keys_to_remove() const override { return 1; }
  const RetryPolicy& retry_policy() const override { return retries_; }
  ObjectOrigin origin_of(const ObjectPath& /*path*/) const override {
    return {server(), std::ranges::any_of(safety_.on_read, [](const Headers& key) { return !key.empty(); })};
  }

 private:
  static ResumableUpload& state_of(const Upload& upload) {
    return *std::any_cast<std::shared_ptr<ResumableUpload>>(upload.state);
  }

  /// GCS answers 400 unless an object is read with the very key that it has.
  HttpResponse download(const ObjectPath& path, std::optional<ByteRange> range) {
    HttpResponse reply;
    for (const Headers& key : safety_.on_read) {
      // An object that is stored with gzip is read as it is, since its size and ranges count those bytes.
      HttpRequest request{.url = object_url(path) + "?alt=media", .headers = key, .unpacks_reply = false};
      if (range) request.headers["range"] = formatted("bytes={}-{}", range->offset, range->end() - 1);
      reply = exchange(std::move(request));
      if (reply.status != 400) break;
    }
    return checked(std::move(reply), 416);
  }

  std::string server() const { return printable_url(host_); }

  std::string objects_url(std::string_view api, const ObjectPath& path) const {
    return formatted("{}{}/storage/v1/b/{}/o", host_, api, percent_encode(path.authority));
  }
  std::string upload_url(const ObjectPath& path, std::string_view type) const {
    if (!safety_.reason_not_to_write.empty()) throw InvalidInputError(safety_.reason_not_to_write);
    Properties query{{"uploadType", std::string(type)}, {"name", path.key}};
    if (!safety_.kms_key.empty()) query["kmsKeyName"] = safety_.kms_key;
    return formatted("{}?{}", objects_url("/upload", path), to_form(query));
  }
  std::string object_url(const ObjectPath& path) const {
    // Their URL would be that of the bucket.
    if (path.key.empty() || path.key == "." || path.key == "..")
      throw NotFoundError("no object can have that name");
    return formatted("{}/{}", objects_url("", path), percent_encode(path.key));
  }

  HttpRequest put_request(const ObjectPath& path, std::string_view bytes,
                          const std::string& condition) const {
    Headers headers = safety_.on_create;
    headers["x-goog-hash"] = hash_header(crc32c(bytes));
    return {"POST", upload_url(path, "media") + condition, std::move(headers), std::string(bytes)};
  }

  /// Throws unless the status is a success, or `also_expected`.
  HttpResponse send(HttpRequest request, int also_expected = 200) {
    return checked(exchange(std::move(request)), also_expected);
  }

  HttpResponse exchange(HttpRequest request) {
    // An upload's session may come with it.
    if (!paying_project_.empty() && request.url.find("userProject=") == std::string::npos) {
      request.url += formatted("{}userProject={}", request.url.find('?') == std::string::npos ? "?" : "&",
                               percent_encode(paying_project_));
    }
    if (const std::string token = tokens_ ? tokens_->token() : fixed_token_; !token.empty())
      request.headers["authorization"] = "Bearer " + token;
    if (request.method == "POST" || request.method == "PUT")
      request.headers.try_emplace("content-type", "application/octet-stream");
    return http_->send(request);
  }

  HttpResponse checked(HttpResponse reply, int also_expected) const {
    if (reply.status / 100 == 2 || reply.status == also_expected) return reply;
    if (reply.status == 404)
      throw NotFoundError(formatted("it, or its bucket, does not exist at {}", server()));
    const std::string message = describe_google_refusal(server(), reply);
    if (is_transient_status(reply.status)) throw TransientError(message, busy_from(reply));
    if (reply.status == 401 || reply.status == 403) throw AccessDeniedError(message);
    const std::string reason = to_lower(message);
    if (reason.find("requester pays") != std::string::npos) throw IoError(message + "; set gcs.user-project");
    if (reason.find("encryption key") != std::string::npos)
      throw IoError(message + "; see gcs.decryption-key");
    throw IoError(message);
  }

  template <typename Read>
  std::invoke_result_t<Read, Json> read_json(const std::string& url, const Read& read) {
    try {
      return read(JsonDocument(send({.url = url}).body).root());
    } catch (const CorruptFileError& error) {
      throw IoError(formatted("the reply from {} is not valid: {}", server(), error.what()));
    }
  }

  std::shared_ptr<HttpClient> http_;
  RetryPolicy retries_;
  GcsSafety safety_;
  std::string paying_project_;
  /// Whoever gave it watches its expiry.
  std::string fixed_token_;
  std::optional<GoogleTokens> tokens_;
  std::string host_ = "https://storage." + google_universe();
  std::atomic<bool> checks_conditions_ = true;
};

}  // namespace

std::shared_ptr<ObjectStore> make_gcs_store(const Properties& properties) {
  return std::make_shared<GcsStore>(properties);
}

}  // namespace bergy::cloud
