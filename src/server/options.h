// The server's settings for its address, TLS and access, and its fixed limits.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/definitions.h"

namespace bergy::server {

struct ServerOptions {
  CatalogOptions catalog;
  std::string host = "127.0.0.1";
  /// 0 picks a free one.
  int port = 8181;
  std::string tls_certificate;
  std::string tls_key;
  /// Names that requests may give as their Host, beside those of loopback.
  std::vector<std::string> allowed_hosts;
  /// Where tables may lie, beside the warehouse.
  std::vector<std::string> allowed_roots;

  bool requires_auth = false;
  bool allows_unauthenticated = false;
  std::chrono::seconds token_lifetime{3600};
  std::string oidc_issuer;
  std::string oidc_audience;
  std::string oidc_claim = "sub";
  /// The role to assume for storage credentials; empty to give out none.
  std::string sts_role;

  /// Gets a line of JSON for each change, refusal and failure, from any thread.
  std::function<void(const std::string&)> log;
};

inline constexpr size_t kLargestBodyBytes = 16 << 20;
/// The parsers of types and filters recurse.
inline constexpr size_t kDeepestJson = 256;
inline constexpr std::chrono::seconds kLongestSilence{30};
inline constexpr size_t kMostConnections = 1024;

}  // namespace bergy::server
