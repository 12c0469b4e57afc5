// Paces the attempts of a commit that lost a race, as the table's properties say.
#pragma once

#include <chrono>
#include <cstdint>

#include "bergy/snapshot.h"

namespace bergy::table {

/// Paces the attempts at something, as the table's properties say.
class Backoff {
 public:
  /// By `commit.retry.*`. Unless the table sets the count, there are many more attempts than in Java, with
  /// shorter waits at first and full jitter, since five attempts starve some of eight busy writers.
  static Backoff for_lost_races(const Properties& properties);
  /// By `commit.status-check.*`.
  static Backoff for_status_checks(const Properties& properties);

  /// Sleeps before the next attempt, or returns false if none is left. Throws CancelledError.
  bool wait();
  int64_t attempts() const { return retries_made_ + 1; }

 private:
  struct Policy {
    int64_t retries;
    int64_t min_wait_ms;
    int64_t max_wait_ms;
    /// The part of each wait that is random.
    double jitter;
  };

  Backoff(const Properties& properties, const std::string& prefix, const Policy& defaults);

  Policy policy_;
  int64_t total_timeout_ms_;
  int64_t retries_made_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace bergy::table
