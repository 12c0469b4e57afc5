// Works out what a client's request to S3 would do, before it is signed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cloud/http.h"

namespace bergy::cloud {

struct UnsignedRequest {
  std::string method;
  std::string url;
  std::string region;
  Headers headers;
  /// Only of a bulk delete.
  std::optional<std::string> body;
};

/// How clients reach the store, and what they may ask of it.
struct S3Address {
  /// Empty for AWS itself.
  std::string endpoint;
  /// Whether that endpoint takes a bucket's name from the host. One that does not would take the start of the
  /// key for the bucket.
  bool has_virtual_hosts = false;
  /// The one canned ACL that new objects may have, if any.
  std::string acl;
};

struct S3Request {
  enum class Action : uint8_t { kRead, kList, kWrite, kDelete };

  /// Lets through only what Iceberg's clients do with files, spelt so that every store reads it alike: reads,
  /// listings, uploads, tags and deletes. Throws ForbiddenError for all else, such as a copy or an ACL.
  static S3Request parse(const UnsignedRequest& request, const S3Address& address);

  Action action = Action::kRead;
  std::string bucket;
  /// Decoded. A listing has its prefix here.
  std::vector<std::string> keys;
  bool is_bulk_delete = false;

  /// What the signature is to cover. The path and the query are decoded.
  std::string method;
  std::string host;
  std::string path;
  Properties query;
  Headers headers;
};

}  // namespace bergy::cloud
