// One call of `sync`: starts its work again after failures that may pass, stops it, and counts what it did.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>

#include "base/runtime/backoff.h"
#include "bergy/sync.h"

namespace bergy::syncing {

/// A failure on the tables' side, after which the sync goes back to what they have.
class Setback : public Error {
 public:
  explicit Setback(const std::string& message, std::exception_ptr caused_by = nullptr)
      : Error(message), cause(std::move(caused_by)) {}

  /// What to throw if the sync gives up. Null stands for a conflict.
  std::exception_ptr cause;
};

/// Call in a catch block. Throws a Setback for a failure of the catalog or the storage that may pass, and any
/// other as it is. What has never worked is more likely set up wrongly than out of service.
[[noreturn]] void rethrow_as_setback(bool has_worked);

struct BatchOutcome {
  bool has_committed = false;
  int64_t rows = 0;
  int64_t rows_rejected = 0;
  int64_t files = 0;
  std::optional<int64_t> source_time_ms;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

/// One thread at a time.
class SyncRun {
 public:
  /// Throws InvalidInputError for options that no source can take.
  explicit SyncRun(const SyncOptions& options);

  /// Calls `work` until it returns or the sync is stopped: again after each Setback and
  /// SourceUnavailableError, without end unless the sync runs `once`.
  SyncProgress keep_going(const std::function<void()>& work);

  /// Calls `work`, which uses the catalog or the storage, and throws a Setback for a failure that may pass.
  void with_setbacks(const std::function<void()>& work) const;

  void note_connected();
  void note_batch(const BatchOutcome& batch);
  /// Calls `upkeep`, which gives the number of its steps.
  void count_upkeep(const std::function<int64_t()>& upkeep);

 private:
  /// Call in a catch block. Returns once it is time to start again, or throws.
  void recover(const Error& failure, const std::exception_ptr& cause);
  bool is_stopped() const { return options_.stop && options_.stop(); }
  void report() const;

  const SyncOptions& options_;
  Backoff backoff_;
  SyncProgress progress_;
};

}  // namespace bergy::syncing
