#include "table/commit/backoff.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "base/runtime/cancellation.h"
#include "bergy/engine/transactions.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kMaxDoublings = 40;

double random_fraction() {
  constexpr int64_t kSteps = 1 << 20;
  return static_cast<double>(random_id() % kSteps) / kSteps;
}

}  // namespace

Backoff::Backoff(const Properties& properties, const std::string& prefix, const Policy& defaults)
    : policy_{.retries = integer_property(properties, prefix + "num-retries", defaults.retries),
              .min_wait_ms = integer_property(properties, prefix + "min-wait-ms", defaults.min_wait_ms),
              .max_wait_ms = integer_property(properties, prefix + "max-wait-ms", defaults.max_wait_ms),
              .jitter = defaults.jitter},
      total_timeout_ms_(integer_property(properties, prefix + "total-timeout-ms", 30 * kMinuteMs)) {}

Backoff Backoff::for_lost_races(const Properties& properties) {
  constexpr Policy kJava = {.retries = 4, .min_wait_ms = 100, .max_wait_ms = kMinuteMs, .jitter = 0.1};
  constexpr Policy kPatient = {.retries = 500, .min_wait_ms = 10, .max_wait_ms = 500, .jitter = 1};
  return {properties, "commit.retry.", properties.contains("commit.retry.num-retries") ? kJava : kPatient};
}

Backoff Backoff::for_status_checks(const Properties& properties) {
  return {properties,
          "commit.status-check.",
          {.retries = 8, .min_wait_ms = 50, .max_wait_ms = 5000, .jitter = 0.5}};
}

bool Backoff::wait() {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const Milliseconds left = Milliseconds(total_timeout_ms_) - (std::chrono::steady_clock::now() - start_);
  if (retries_made_ >= policy_.retries || left.count() <= 0) return false;
  const auto doublings = static_cast<int>(std::min(retries_made_++, kMaxDoublings));
  const double longest = std::min(std::ldexp(static_cast<double>(policy_.min_wait_ms), doublings),
                                  static_cast<double>(policy_.max_wait_ms));
  cancellable_sleep(std::min(left, Milliseconds(longest * (1 - (policy_.jitter * random_fraction())))));
  return true;
}

}  // namespace bergy::table

bool bergy::Reruns::wait() {
  constexpr int kMostRuns = 10;
  if (!backoff_) backoff_ = std::make_shared<table::Backoff>(table::Backoff::for_lost_races({}));
  return backoff_->attempts() < kMostRuns && backoff_->wait();
}
