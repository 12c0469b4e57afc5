// Carries out an ObjectStore's requests on Amazon S3 and the stores that speak its protocol.
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/GetObjectTaggingRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/PutObjectTaggingRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <atomic>
#include <map>
#include <mutex>
#include <sstream>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/error.h"
#include "cloud/aws/s3_client.h"
#include "cloud/aws/sdk.h"
#include "cloud/digests.h"
#include "cloud/safety_settings.h"

namespace bergy::cloud {
namespace {

namespace s3 = Aws::S3::Model;
using Aws::Http::HttpResponseCode;

constexpr size_t kMaxS3Parts = 10000;
constexpr size_t kMostKeysInBulkDelete = 1000;

/// Lends bytes to the SDK, which only reads them.
class LentBytes final : public Aws::IOStream {
 public:
  explicit LentBytes(std::string_view bytes)
      : Aws::IOStream(nullptr),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

/// The buckets of S3 Express One Zone refuse Content-MD5.
bool is_directory_bucket(std::string_view bucket) {
  return bucket.ends_with("--x-s3") || bucket.ends_with("--xa-s3");
}

/// For a request that must have a checksum. The SDK would add a CRC, which older servers do not take for one,
/// and which R2 can refuse beside another.
template <typename Request>
class SummedWithMd5 final : public Request {
 public:
  /// Call once the request is complete.
  const SummedWithMd5& summed() {
    if (takes_md5())
      this->SetAdditionalCustomHeaderValue("content-md5", to_base64(md5_of(this->SerializePayload())));
    return *this;
  }
  bool RequestChecksumRequired() const override { return !takes_md5(); }

 private:
  bool takes_md5() const { return !is_directory_bucket(this->GetBucket()); }
};

template <typename Outcome>
bool failed_with(const Outcome& outcome, HttpResponseCode code) {
  return !outcome.IsSuccess() && outcome.GetError().GetResponseCode() == code;
}

class S3Store final : public ObjectStore {
 public:
  S3Store(const Properties& properties, RequestSigner signer)
      : properties_(properties),
        signer_(std::move(signer)),
        safety_(properties),
        config_(s3_configuration(properties)),
        client_(make_s3_client(config_, properties, signer_)),
        retries_(store_retry_policy(properties, "s3")),
        access_points_(properties_under(properties, "s3.access-points.")),
        is_requester_paying_(bool_property(properties, "s3.requester-pays", false)),
        sends_checksums_(bool_property(properties, "s3.checksum-enabled", true)),
        parts_at_once_(integer_property(properties, "s3.multipart.num-threads", kUsualPartsAtOnce, 1)),
        checks_conditions_(config_.endpointOverride.empty()) {}

  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    auto request = request_for<s3::GetObjectRequest>(path, safety_.on_access);
    if (range) request.SetRange(formatted("bytes={}-{}", range->offset, range->end() - 1));
    request.SetResponseStreamFactory([] { return Aws::New<std::stringstream>("bergy"); });
    auto outcome = client(path)->GetObject(request);
    if (failed_with(outcome, HttpResponseCode::REQUESTED_RANGE_NOT_SATISFIABLE)) return {"", size_of(path)};
    check(outcome, path);
    s3::GetObjectResult& result = outcome.GetResult();
    return bytes_in_range({.bytes = std::move(dynamic_cast<std::stringstream&>(result.GetBody())).str(),
                           .version = result.GetETag()},
                          range, result.GetContentRange(), endpoint());
  }

  int64_t size_of(const ObjectPath& path) override {
    const auto outcome =
        client(path)->HeadObject(request_for<s3::HeadObjectRequest>(path, safety_.on_access));
    check(outcome, path);
    return outcome.GetResult().GetContentLength();
  }

  ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& token) override {
    auto request = bucket_request<s3::ListObjectsV2Request>(prefix);
    request.SetPrefix(prefix.key);
    if (!is_recursive) request.SetDelimiter("/");
    if (!token.empty()) request.SetContinuationToken(token);
    const auto outcome = client(prefix)->ListObjectsV2(request);
    check(outcome, prefix);
    const s3::ListObjectsV2Result& result = outcome.GetResult();
    if (result.GetName().empty() || (result.GetIsTruncated() && result.GetNextContinuationToken().empty()))
      throw IoError(formatted("the reply from {} is not a whole listing", endpoint()));
    ObjectPage page{.next_token = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
    for (const s3::Object& object : result.GetContents())
      page.entries.push_back({object.GetKey(), object.GetSize(), object.GetLastModified().Millis()});
    for (const s3::CommonPrefix& folder : result.GetCommonPrefixes())
      page.entries.push_back({folder.GetPrefix()});
    return page;
  }

  void put(const ObjectPath& path, std::string_view bytes) override {
    check(client(path)->PutObject(put_request(path, bytes)), path);
  }

  bool put_if_absent(const ObjectPath& path, std::string_view bytes) override {
    if (!checks_conditions_) {
      probe_conditional_write(*this, path, std::bind_front(&S3Store::put_conditionally, this),
                              safety_.reason_not_to_delete.empty(), endpoint());
      checks_conditions_ = true;
    }
    return put_conditionally(path, bytes);
  }

  Upload begin_upload(const ObjectPath& path) override {
    const auto outcome = client(path)->CreateMultipartUpload(
        request_for<s3::CreateMultipartUploadRequest>(path, safety_.on_create));
    check(outcome, path);
    return {.id = outcome.GetResult().GetUploadId(), .parts_at_once = parts_at_once_};
  }

  std::string put_part(const ObjectPath& path, const Upload& upload, const UploadPart& part) override {
    if (part.index >= kMaxS3Parts)
      throw UnsupportedError("a file on S3 can have at most 10,000 parts, which is 78 GiB");
    auto request = request_for<s3::UploadPartRequest>(path, safety_.on_access);
    request.SetUploadId(upload.id);
    request.SetPartNumber(static_cast<int>(part.index + 1));
    set_body(request, *part.bytes);
    const auto outcome = client(path)->UploadPart(request);
    check(outcome, path);
    return outcome.GetResult().GetETag();
  }

  void complete_upload(const ObjectPath& path, const Upload& upload,
                       const std::vector<std::string>& parts) override {
    s3::CompletedMultipartUpload listed;
    for (int number = 0; const std::string& tag : parts)
      listed.AddParts(s3::CompletedPart().WithPartNumber(++number).WithETag(tag));
    auto request = request_for<s3::CompleteMultipartUploadRequest>(path, safety_.on_access);
    check(client(path)->CompleteMultipartUpload(request.WithUploadId(upload.id).WithMultipartUpload(listed)),
          path);
  }

  void abort_upload(const ObjectPath& path, const Upload& upload) override {
    auto request = request_for<s3::AbortMultipartUploadRequest>(path);
    check(client(path)->AbortMultipartUpload(request.WithUploadId(upload.id)), path);
  }

  void remove(const ObjectPath& bucket, std::span<const std::string> keys) override {
    if (!safety_.delete_tags.empty()) {
      for (const std::string& key : keys) add_delete_tags({bucket.scheme, bucket.authority, key});
    }
    if (!safety_.reason_not_to_delete.empty()) throw UnsupportedError(safety_.reason_not_to_delete);
    if (keys.size() > 1) {
      remove_in_bulk(bucket, keys);
      return;
    }
    const auto outcome =
        client(bucket)->DeleteObject(request_for<s3::DeleteObjectRequest>(bucket).WithKey(keys[0]));
    if (!failed_with(outcome, HttpResponseCode::NOT_FOUND)) check(outcome, bucket);
  }

  /// Tags take two requests for each object, which should run side by side. Nessie signs no bulk delete.
  size_t most_keys_to_remove() const override {
    return safety_.delete_tags.empty() && !signer_ ? kMostKeysInBulkDelete : 1;
  }
  const RetryPolicy& retry_policy() const override { return retries_; }
  ObjectOrigin origin_of(const ObjectPath& path) const override {
    // Amazon's partitions, which the region tells apart, each have their own names for buckets.
    return {formatted("{} {} {}", endpoint(), config_.region,
                      string_property(access_points_, path.authority, "")),
            !safety_.on_access.empty()};
  }

 private:
  struct RegionalClient {
    std::string region;
    std::shared_ptr<Aws::S3::S3Client> client;
  };

  template <typename Request>
  Request bucket_request(const ObjectPath& path) const {
    Request request;
    request.SetBucket(first_property(access_points_, {path.authority}).value_or(path.authority));
    if (is_requester_paying_) request.SetRequestPayer(s3::RequestPayer::requester);
    return request;
  }

  template <typename Request>
  Request request_for(const ObjectPath& path, const Headers& headers = {}) const {
    auto request = bucket_request<Request>(path);
    request.SetKey(path.key);
    for (const auto& [name, value] : headers) request.SetAdditionalCustomHeaderValue(name, value);
    return request;
  }

  /// Content-MD5 is the one checksum that S3, R2, MinIO and older servers all take. Object Lock demands one.
  template <typename Request>
  void set_body(Request& request, std::string_view bytes) const {
    request.SetContentLength(std::ssize(bytes));
    request.SetBody(std::make_shared<LentBytes>(bytes));
    if (sends_checksums_ && !is_directory_bucket(request.GetBucket()))
      request.SetContentMD5(to_base64(md5_of(bytes)));
  }

  void add_delete_tags(const ObjectPath& path) {
    const auto present = client(path)->GetObjectTagging(request_for<s3::GetObjectTaggingRequest>(path));
    if (failed_with(present, HttpResponseCode::NOT_FOUND)) return;
    check(present, path);
    Properties tags = safety_.delete_tags;
    for (const s3::Tag& tag : present.GetResult().GetTagSet()) tags.try_emplace(tag.GetKey(), tag.GetValue());
    s3::Tagging tagging;
    for (const auto& [key, value] : tags) tagging.AddTagSet(s3::Tag().WithKey(key).WithValue(value));
    auto request = request_for<SummedWithMd5<s3::PutObjectTaggingRequest>>(path);
    request.SetTagging(std::move(tagging));
    const auto outcome = client(path)->PutObjectTagging(request.summed());
    if (!failed_with(outcome, HttpResponseCode::NOT_FOUND)) check(outcome, path);
  }

  void remove_in_bulk(const ObjectPath& bucket, std::span<const std::string> keys) {
    s3::Delete objects;
    for (const std::string& key : keys) objects.AddObjects(s3::ObjectIdentifier().WithKey(key));
    auto request = bucket_request<SummedWithMd5<s3::DeleteObjectsRequest>>(bucket);
    request.SetDelete(objects.WithQuiet(true));
    const auto outcome = client(bucket)->DeleteObjects(request.summed());
    check(outcome, bucket);
    for (const s3::Error& error : outcome.GetResult().GetErrors()) {
      const std::string message =
          formatted("{} kept {}: {} ({})", endpoint(), error.GetKey(), error.GetMessage(), error.GetCode());
      if (error.GetCode() == "SlowDown") throw TransientError(message, Busy());
      if (error.GetCode() == "InternalError") throw TransientError(message);
      if (error.GetCode() == "AccessDenied") throw AccessDeniedError(message);
      if (error.GetCode() != "NoSuchKey") throw IoError(message);
    }
  }

  std::string endpoint() const {
    return config_.endpointOverride.empty() ? "Amazon S3" : printable_url(config_.endpointOverride);
  }

  std::shared_ptr<Aws::S3::S3Client> client(const ObjectPath& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_bucket_.find(path.authority);
    return found == by_bucket_.end() ? client_ : found->second.client;
  }

  /// Whether the bucket lies in another region than the configured one, where its requests now go.
  bool follow_region(const ObjectPath& path, const Aws::S3::S3Error& error) {
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if (region == error.GetResponseHeaders().end() || region->second == config_.region) return false;
    const std::scoped_lock lock(mutex_);
    if (RegionalClient& known = by_bucket_[path.authority]; known.region != region->second) {
      Aws::S3::S3ClientConfiguration config = config_;
      config.region = region->second;
      known = {region->second, make_s3_client(config, properties_, signer_)};
    }
    return true;
  }

  template <typename Outcome>
  void check(const Outcome& outcome, const ObjectPath& path) {
    if (!outcome.IsSuccess()) fail(outcome.GetError(), path);
  }

  [[noreturn]] void fail(const Aws::S3::S3Error& error, const ObjectPath& path) {
    rethrow_signing_failure();
    const int status = static_cast<int>(error.GetResponseCode());
    const std::string& code = error.GetExceptionName();
    if (static_cast<Aws::Client::CoreErrors>(error.GetErrorType()) ==
        Aws::Client::CoreErrors::ENDPOINT_RESOLUTION_FAILURE)
      throw InvalidInputError(formatted("the s3. properties give no server for the bucket {}: {}",
                                        path.authority, error.GetMessage()));
    if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION || status < 0) {
      const std::string message = formatted("no reply from {}: {}", endpoint(), error.GetMessage());
      if (error.GetMessage().starts_with("curlCode: 60,"))
        throw IoError(message + "; to trust another certificate authority, set ssl.cabundle");
      if (error.GetErrorType() != Aws::S3::S3Errors::NETWORK_CONNECTION) throw IoError(message);
      throw TransientError(message);
    }
    if (code == "NoSuchBucket") throw IoError(formatted("{} has no bucket {}", endpoint(), path.authority));
    const std::string message =
        formatted("{} answered {} {}: {}", endpoint(), status, code, error.GetMessage());
    if (status == 404) throw NotFoundError(formatted("it does not exist at {}", endpoint()));
    // S3 can report a failure in the body of a 200.
    if (is_transient_status(status) || status == 200 || code == "RequestTimeout" ||
        code == "ConditionalRequestConflict" || code == "BadDigest" ||
        ((status == 301 || status == 400) && follow_region(path, error))) {
      const auto& headers = error.GetResponseHeaders();
      throw TransientError(message,
                           busy_from({code == "SlowDown" ? 503 : status, {headers.begin(), headers.end()}}));
    }
    // As S3 Tables answers a listing or a delete.
    if (status == 405 || status == 501) throw UnsupportedError(message);
    if (status == 400 && !sends_checksums_ && message.find("Content-MD5") != std::string::npos)
      throw IoError(message + "; set s3.checksum-enabled to true");
    // The reply to a HEAD has no body to say that the token has expired.
    if (status == 401 || status == 403 ||
        (status == 400 && (code.empty() || code.find("Token") != std::string::npos)))
      throw AccessDeniedError(message);
    throw IoError(message);
  }

  s3::PutObjectRequest put_request(const ObjectPath& path, std::string_view bytes) const {
    auto request = request_for<s3::PutObjectRequest>(path, safety_.on_create);
    request.SetContentType("application/octet-stream");
    set_body(request, bytes);
    return request;
  }

  bool put_conditionally(const ObjectPath& path, std::string_view bytes) {
    const auto outcome = client(path)->PutObject(put_request(path, bytes).WithIfNoneMatch("*"));
    if (failed_with(outcome, HttpResponseCode::PRECONDITION_FAILED)) return false;
    if (failed_with(outcome, HttpResponseCode::NOT_IMPLEMENTED)) throw no_conditional_write(endpoint());
    check(outcome, path);
    return true;
  }

  AwsSdk sdk_ = use_aws_sdk();
  Properties properties_;
  RequestSigner signer_;
  S3Safety safety_;
  Aws::S3::S3ClientConfiguration config_;
  std::shared_ptr<Aws::S3::S3Client> client_;
  RetryPolicy retries_;
  /// By bucket: an ARN or an alias.
  Properties access_points_;
  bool is_requester_paying_;
  bool sends_checksums_;
  size_t parts_at_once_;
  std::atomic<bool> checks_conditions_;
  std::mutex mutex_;
  std::map<std::string, RegionalClient> by_bucket_;
};

}  // namespace

std::shared_ptr<ObjectStore> make_s3_store(const Properties& properties, RequestSigner signer) {
  return std::make_shared<S3Store>(properties, std::move(signer));
}

}  // namespace bergy::cloud
