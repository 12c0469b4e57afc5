// Counts and times the server's requests, and prints the figures for Prometheus.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace bergy::server {

/// Counts for Prometheus. They hold no table's name. Safe to share between threads.
class Metrics {
 public:
  void count_request(std::string_view method, std::string_view route, int status,
                     std::chrono::duration<double> time);
  /// `type` is `scan-report` or `commit-report`.
  void count_report(const std::string& type);
  std::string text() const;

 private:
  static constexpr std::array kBucketSeconds{0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0};
  struct Route {
    std::map<int, int64_t> by_status;
    std::array<int64_t, kBucketSeconds.size()> buckets{};
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Route> routes_;
  std::map<std::string, int64_t> reports_;
};

}  // namespace bergy::server
