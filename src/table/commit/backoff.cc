#include "table/commit/backoff.h"

#include "bergy/engine/transactions.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

constexpr int64_t kMinuteMs = 60'000;

Backoff configured(const Properties& properties, const std::string& prefix, const Backoff::Policy& defaults) {
  return Backoff(
      {.retries = integer_property(properties, prefix + "num-retries", defaults.retries),
       .min_wait_ms = integer_property(properties, prefix + "min-wait-ms", defaults.min_wait_ms),
       .max_wait_ms = integer_property(properties, prefix + "max-wait-ms", defaults.max_wait_ms),
       .total_timeout_ms = integer_property(properties, prefix + "total-timeout-ms", 30 * kMinuteMs),
       .jitter = defaults.jitter});
}

}  // namespace

Backoff backoff_for_lost_races(const Properties& properties) {
  constexpr Backoff::Policy kJava = {
      .retries = 4, .min_wait_ms = 100, .max_wait_ms = kMinuteMs, .jitter = 0.1};
  constexpr Backoff::Policy kPatient = {.retries = 500, .min_wait_ms = 10, .max_wait_ms = 500, .jitter = 1};
  return configured(properties, "commit.retry.",
                    properties.contains("commit.retry.num-retries") ? kJava : kPatient);
}

Backoff backoff_for_status_checks(const Properties& properties) {
  return configured(properties, "commit.status-check.",
                    {.retries = 8, .min_wait_ms = 50, .max_wait_ms = 5000, .jitter = 0.5});
}

}  // namespace bergy::table

bool bergy::Reruns::wait() {
  constexpr int kMostRuns = 10;
  if (!backoff_) backoff_ = std::make_shared<Backoff>(table::backoff_for_lost_races({}));
  return backoff_->attempts() < kMostRuns && backoff_->wait();
}
