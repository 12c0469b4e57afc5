// The server's settings for its address, TLS and access, and its fixed limits.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "server/maintenance/options.h"

namespace bergy::server {

struct OidcLimits {
  /// How often the provider's keys are fetched anyway, so that a withdrawn one stops working.
  std::chrono::milliseconds refresh = std::chrono::minutes(10);
  /// From one fetch until an unknown key can cause the next. Forged tokens must not flood the provider.
  std::chrono::milliseconds pause = std::chrono::seconds(2);
  /// Of the requests with an unknown key, each of which holds one of the server's threads.
  std::chrono::milliseconds longest_wait = std::chrono::seconds(10);
  size_t most_waiting = 64;
};

struct RequestLimits {
  /// From a request's arrival until its work is stopped.
  std::chrono::milliseconds time = std::chrono::seconds(60);
  /// How many are worked on at once, and how long another waits for its turn.
  size_t at_once = 256;
  std::chrono::milliseconds longest_wait = std::chrono::seconds(2);
};

struct ServerOptions {
  CatalogOptions catalog;
  /// The command line of a program that calls `run_explorer_worker`. Without one, the explorer shows no rows
  /// and takes no filter.
  std::vector<std::string> explorer_worker;
  std::string host = "127.0.0.1";
  /// 0 picks a free one.
  int port = 8181;
  std::string tls_certificate;
  std::string tls_key;
  /// Names that requests may give as their Host, beside those of loopback.
  std::vector<std::string> allowed_hosts;
  /// Where tables may lie, beside the warehouse.
  std::vector<std::string> allowed_roots;
  MaintenanceOptions maintenance;

  bool requires_auth = false;
  bool allows_unauthenticated = false;
  std::chrono::seconds token_lifetime{3600};
  std::string oidc_issuer;
  std::string oidc_audience;
  std::string oidc_claim = "sub";
  std::string oidc_groups_claim = "groups";
  OidcLimits oidc_limits;
  /// The role to assume for storage credentials; empty to give out none.
  std::string sts_role;
  /// Signs clients' requests to S3, in place of giving out credentials.
  bool signs_requests = false;
  RequestLimits request_limits;
  /// The most scan tasks in one reply.
  size_t tasks_per_page = 10'000;

  /// Whether `log` also hears of each table and view that is loaded, planned or explored.
  bool logs_loads = false;
  /// Gets a line of JSON for each change, refusal and failure, from any thread.
  std::function<void(const std::string&)> log;
};

inline constexpr size_t kLargestBodyBytes = 16 << 20;
/// The parsers of types and filters recurse.
inline constexpr size_t kDeepestJson = 256;
inline constexpr std::chrono::seconds kLongestSilence{30};
inline constexpr size_t kMostConnections = 1024;

}  // namespace bergy::server
