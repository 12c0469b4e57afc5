#include "sync/run.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/time/clock.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/sync_source.h"
#include "bergy/engine/target_table.h"
#include "bergy/runtime.h"

namespace bergy::syncing {
namespace {

constexpr Backoff::Policy kRestartPauses{.min_wait_ms = 250, .max_wait_ms = 30'000, .jitter = 0.2};
/// About 15 seconds. A job that runs `once` has a scheduler, which must hear of an outage.
constexpr int64_t kMostRestartsInARowOnce = 6;

void check_sync_options(const SyncOptions& options) {
  constexpr size_t kLongestName = 40;
  constexpr std::string_view kNameLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const std::string& name = options.name;
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of(kNameLetters) != std::string::npos) {
    throw InvalidInputError(
        formatted("`options.name` takes up to {} letters, digits, _ and -, not '{}'", kLongestName, name));
  }
  if (options.commit_every <= std::chrono::milliseconds(0) || options.commit_every > std::chrono::hours(24))
    throw InvalidInputError("`options.commit_every` must be more than 0, and a day at most");
  if (options.commit_size <= 0) throw InvalidInputError("`options.commit_size` must be more than 0");
  planned_format_version(options.properties);  // For its errors, which would else wait for a new table.
}

int64_t milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void rethrow_as_setback(bool has_worked) {
  const auto setback = [](const Error& error) { return Setback(error.what(), std::current_exception()); };
  try {
    throw;
  } catch (const AccessDeniedError&) {
    throw;
  } catch (const IoError& error) {
    if (!has_worked) throw;
    throw setback(error);
  } catch (const ConflictError& error) {
    throw setback(error);
  } catch (const CommitUnknownError& error) {
    throw setback(error);
  }
}

SyncRun::SyncRun(const SyncOptions& options) : options_(options), backoff_(kRestartPauses) {
  check_sync_options(options);
}

SyncProgress SyncRun::keep_going(const std::function<void()>& work) {
  const Runtime::Scope scope(Runtime::current().share({.cancelled = options_.stop}));
  try {
    while (true) {
      try {
        work();
        return progress_;
      } catch (const SourceUnavailableError& failure) {
        recover(failure, std::current_exception());
      } catch (const Setback& failure) {
        recover(failure,
                failure.cause ? failure.cause : std::make_exception_ptr(ConflictError(failure.what())));
      }
    }
  } catch (const CancelledError&) {
    if (!is_stopped()) throw;
    return progress_;
  }
}

void SyncRun::recover(const Error& failure, const std::exception_ptr& cause) {
  throw_if_cancelled();
  if (options_.once && backoff_.attempts() > kMostRestartsInARowOnce) std::rethrow_exception(cause);
  const Backoff::Milliseconds pause = backoff_.next_pause();
  warn(formatted("the sync starts again in {:.1f} s: {}", pause.count() / 1000, failure.what()));
  ++progress_.restarts;
  progress_.is_connected = false;
  report();
  cancellable_sleep(pause);
}

void SyncRun::with_setbacks(const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error&) {
    rethrow_as_setback(progress_.last_batch_ms.has_value());
  }
}

void SyncRun::note_connected() {
  if (!std::exchange(progress_.is_connected, true)) report();
}

void SyncRun::note_batch(const BatchOutcome& batch) {
  backoff_ = Backoff(kRestartPauses);
  const int64_t now = now_ms();
  progress_.last_batch_ms = now;
  progress_.lag_ms = 0;
  if (batch.has_committed) {
    ++progress_.commits;
    progress_.commit_ms += milliseconds_since(batch.began);
    progress_.rows += batch.rows;
    progress_.rows_rejected += batch.rows_rejected;
    progress_.files += batch.files;
    progress_.lag_ms.reset();
    if (batch.source_time_ms) progress_.lag_ms = std::max<int64_t>(0, now - *batch.source_time_ms);
  }
  report();
}

void SyncRun::count_upkeep(const std::function<int64_t()>& upkeep) {
  const auto began = std::chrono::steady_clock::now();
  const int64_t steps = upkeep();
  if (steps == 0) return;
  progress_.upkeep_steps += steps;
  progress_.upkeep_ms += milliseconds_since(began);
}

void SyncRun::report() const {
  if (options_.on_progress) options_.on_progress(progress_);
}

}  // namespace bergy::syncing
