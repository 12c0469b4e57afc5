#include "server/metrics.h"

#include "base/formatted.h"

namespace bergy::server {

void Metrics::count_request(std::string_view method, std::string_view route, int status,
                            std::chrono::duration<double> time) {
  const std::scoped_lock lock(mutex_);
  Route& counts = routes_[{method, route}];
  ++counts.by_status[status];
  counts.seconds += time.count();
  for (size_t i = 0; i < kBucketSeconds.size(); ++i)
    counts.buckets[i] += time.count() <= kBucketSeconds[i] ? 1 : 0;
}

void Metrics::count_report(const std::string& type) {
  const std::scoped_lock lock(mutex_);
  ++reports_[type];
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  std::string requests = "# TYPE bergy_requests_total counter\n";
  std::string times = "# TYPE bergy_request_seconds histogram\n";
  for (const auto& [key, counts] : routes_) {
    const std::string labels = formatted(R"(method="{}",route="{}")", key.first, key.second);
    int64_t total = 0;
    for (const auto& [status, count] : counts.by_status) {
      requests += formatted("bergy_requests_total{{{},status=\"{}\"}} {}\n", labels, status, count);
      total += count;
    }
    for (size_t i = 0; i < kBucketSeconds.size(); ++i)
      times += formatted("bergy_request_seconds_bucket{{{},le=\"{}\"}} {}\n", labels, kBucketSeconds[i],
                         counts.buckets[i]);
    times += formatted(
        "bergy_request_seconds_bucket{{{0},le=\"+Inf\"}} {1}\nbergy_request_seconds_count{{{0}}} {1}\n"
        "bergy_request_seconds_sum{{{0}}} {2}\n",
        labels, total, counts.seconds);
  }
  std::string reports = "# TYPE bergy_client_reports_total counter\n";
  for (const auto& [type, count] : reports_)
    reports += formatted("bergy_client_reports_total{{type=\"{}\"}} {}\n", type, count);
  return requests + times + reports;
}

}  // namespace bergy::server
