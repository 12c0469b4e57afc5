// Signs clients' requests to S3 with the server's own keys, so that each is good for nothing else.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "cloud/signing/s3_request.h"

namespace bergy::cloud {

struct SignedRequest {
  std::string url;
  /// Those to add. PyIceberg would send twice any that it has already.
  Headers headers;
};

/// AWS refuses a request whose body does not have the signed hash, or that has an `x-amz-` header which is
/// not signed. MinIO does neither: a signed upload can be turned into a copy of any object, and a signed bulk
/// delete given other keys. So the first request that depends on either has the signer try the store out.
/// Safe to share between threads.
class S3Signer {
 public:
  /// `properties` are the server's own, and `client_properties` the address that it gives to clients.
  S3Signer(const Properties& properties, const Properties& client_properties);

  const S3Address& address() const { return address_; }
  /// Call once the caller is known to have the right to the request's keys, all of which lie in `folder_key`.
  /// Throws ForbiddenError if the store would let the signature do more, and IoError if that cannot be told.
  SignedRequest sign(const UnsignedRequest& given, S3Request request, const std::string& folder_key);

 private:
  /// What the store does with a header that the client adds after the signing.
  enum class AddedHeaders : uint8_t { kRefused, kRefusedIfPinned, kTaken };

  Headers signature_for(const S3Request& request, const std::string& region) const;
  AddedHeaders added_headers(const std::string& bucket, const std::string& folder_key);
  bool checks_bodies(const std::string& bucket, const std::string& folder_key);
  /// Of the bucket itself, at the server's own endpoint.
  S3Request trial(const std::string& method, const std::string& bucket, Properties query) const;
  /// False if the store refuses it.
  bool is_accepted(const S3Request& request, const Headers& added, const std::string& body = "");

  S3Address address_;
  std::string own_endpoint_;
  AwsIdentity identity_;
  HttpClient http_;
  /// Not held during a trial, so that a slow store keeps no request from noticing its time limit.
  std::mutex mutex_;
  std::optional<AddedHeaders> added_headers_;
  std::optional<bool> checks_bodies_;
};

}  // namespace bergy::cloud
