// Serves a sync's counts to Prometheus.
#pragma once

#include <future>
#include <memory>
#include <string>

#include "bergy/sync.h"

namespace bergy::cli {

/// Answers `GET /metrics` for as long as it lives.
class MetricsEndpoint {
 public:
  /// Port 0 picks a free one. Throws IoError if the address is taken.
  MetricsEndpoint(const std::string& host, int port, const std::string& sync_name);
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  const std::string& url() const { return url_; }
  /// From any thread.
  void update(const SyncProgress& progress);

 private:
  struct Service;
  std::shared_ptr<Service> service_;
  std::string url_;
  std::future<void> serving_;
};

}  // namespace bergy::cli
