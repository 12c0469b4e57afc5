// Computes AWS's Signature Version 4 for a request that someone else sends. libcurl signs only what it sends
// itself, and AWS's SDK chooses the headers and the hash of the body on its own.
#pragma once

#include <string>

#include "cloud/http.h"

namespace bergy::cloud {

/// Now, as `x-amz-date` spells it.
std::string signing_time();

/// A request in the canonical form that AWS defines.
struct CanonicalRequest {
  std::string method;
  std::string path;
  std::string query;
  /// All of them are signed. Among them are `host` and `x-amz-date`.
  Headers headers;
  std::string body_hash;
};

/// The value of its `Authorization` header.
std::string sigv4_authorization(const CanonicalRequest& request, const SigV4& identity);

}  // namespace bergy::cloud
