// Paces the attempts at something, with pauses that grow and that a cancellation ends.
#pragma once

#include <chrono>
#include <cstdint>

namespace bergy {

class Backoff {
 public:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  struct Policy {
    int64_t retries = INT64_MAX;
    int64_t min_wait_ms = 0;
    int64_t max_wait_ms = 0;
    int64_t total_timeout_ms = INT64_MAX;
    /// The part of each wait that is random, so that clients that failed together do not return together.
    double jitter = 0;
    double growth = 2;
  };

  explicit Backoff(const Policy& policy, int64_t retries_made = 0)
      : policy_(policy), retries_made_(retries_made) {}

  /// Sleeps before the next attempt, or returns false if none is left. Throws CancelledError.
  bool wait();
  /// Counts a retry and gives its pause, for a caller that keeps the limits and sleeps itself.
  Milliseconds next_pause();
  int64_t attempts() const { return retries_made_ + 1; }

 private:
  Policy policy_;
  int64_t retries_made_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace bergy
