#include "storage/retry.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"

namespace bergy {
namespace {

using Milliseconds = Backoff::Milliseconds;
using RetryClock = std::chrono::steady_clock;

constexpr int64_t kBriefAttempts = 10;
constexpr Milliseconds kBriefPause{1000};
constexpr Milliseconds kBriefTime{5000};
constexpr std::chrono::seconds kImpatientTime{10};
/// After so long, the user is told why nothing happens.
constexpr Milliseconds kQuietTime{15'000};
constexpr std::chrono::minutes kTimeBetweenReports{2};

class RetriesSpentError : public TransientError {
 public:
  using TransientError::TransientError;
};

/// One request's failures. Their time runs from the first.
class Failures {
 public:
  explicit Failures(const RetryPolicy& policy) : policy_(policy), backoff_(policy.backoff) {}

  /// Pauses before the next attempt, or throws if there is to be none.
  void wait_after(const TransientError& error) {
    if (backoff_.attempts() > 1) spent_ += RetryClock::now() - resumed_at_;
    was_busy_ = was_busy_ || error.busy;
    const bool is_patient = deserves_patience();
    brief_attempts_ += is_patient ? 0 : 1;
    const Milliseconds allowed(policy_.backoff.total_timeout_ms);
    const Milliseconds left = (is_patient ? allowed : std::min(allowed, kBriefTime)) - spent_;
    const Milliseconds asked =
        error.busy && error.busy->retry_after ? *error.busy->retry_after : Milliseconds();
    if (backoff_.attempts() > policy_.backoff.retries || brief_attempts_ >= kBriefAttempts || asked >= left)
      give_up(error, is_patient, asked);

    // Added to the server's time, our own keeps requests that failed together from returning together.
    const Milliseconds own = backoff_.next_pause();
    const Milliseconds pause = std::min(left, asked + (is_patient ? own : std::min(own, kBriefPause)));
    spent_ += pause;
    if (spent_ > kQuietTime) report(error);
    policy_.pause ? policy_.pause(pause) : cancellable_sleep(pause);
    resumed_at_ = RetryClock::now();
  }

 private:
  bool deserves_patience() const {
    const RetryPolicy::History& history = *policy_.history;
    if (RetryClock::now() < history.impatient_until.load()) return false;
    return was_busy_ || policy_.is_always_patient || (policy_.outlasts_outages && history.has_answered);
  }

  /// Once for all the requests that wait together.
  void report(const TransientError& error) const {
    const auto now = RetryClock::now();
    if (auto until = policy_.history->quiet_until.load();
        now >= until &&
        policy_.history->quiet_until.compare_exchange_strong(until, now + kTimeBetweenReports))
      warn(formatted("{}; still trying", error.what()));
  }

  [[noreturn]] void give_up(const TransientError& error, bool was_patient, Milliseconds asked) const {
    const int64_t attempts = backoff_.attempts();
    std::string account = attempts == 1 ? "tried once" : formatted("tried {} times", attempts);
    if (asked.count() > 0)
      account += formatted(", and it asks to wait {} s", static_cast<int64_t>(asked.count() / 1000));
    if (was_patient && attempts <= policy_.backoff.retries && !policy_.setting.empty())
      account += formatted("; to wait longer, raise {}", policy_.setting);
    const auto now = RetryClock::now();
    if ((was_patient && spent_ > kBriefTime) || now < policy_.history->impatient_until.load())
      policy_.history->impatient_until = now + kImpatientTime;
    throw RetriesSpentError(formatted("{} ({})", error.what(), account), error.busy);
  }

  const RetryPolicy& policy_;
  Backoff backoff_;
  bool was_busy_ = false;
  int64_t brief_attempts_ = 0;
  Milliseconds spent_{};
  RetryClock::time_point resumed_at_;
};

}  // namespace

RetryPolicy RetryPolicy::from(const Properties& properties, std::string_view service,
                              std::string_view count_key) {
  const auto key = [&](std::string_view name) { return formatted("{}.retry.{}", service, name); };
  RetryPolicy policy{.setting = key("total-timeout-ms")};
  Backoff::Policy& backoff = policy.backoff;
  if (!count_key.empty()) backoff.retries = integer_property(properties, count_key, backoff.retries);
  backoff.retries = integer_property(properties, key("num-retries"), backoff.retries);
  backoff.min_wait_ms = integer_property(properties, key("min-wait-ms"), backoff.min_wait_ms);
  backoff.max_wait_ms =
      integer_property(properties, key("max-wait-ms"), std::max(backoff.max_wait_ms, backoff.min_wait_ms));
  // Whoever sets only a count is to get all of it.
  const bool has_count = backoff.retries != INT64_MAX;
  backoff.total_timeout_ms =
      integer_property(properties, policy.setting, has_count ? INT64_MAX : backoff.total_timeout_ms);
  policy.is_always_patient = properties.contains(policy.setting);
  return policy;
}

void with_retries(const RetryPolicy& policy, const std::function<void()>& request) {
  Failures failures(policy);
  while (true) {
    throw_if_cancelled();
    try {
      request();
      FinishScope::note_progress();
      policy.history->has_answered = true;
      policy.history->impatient_until = RetryClock::time_point();
      return;
    } catch (const RetriesSpentError&) {
      throw;
    } catch (const NotFoundError&) {
      policy.history->has_answered = true;
      throw;
    } catch (const TransientError& error) {
      throw_if_cancelled();
      failures.wait_after(error);
    }
  }
}

void with_retries(const std::function<void()>& request) { with_retries(RetryPolicy(), request); }

bool is_transient_status(int status) {
  return status == 408 || status == 429 || status == 500 || status == 502 || status == 503 || status == 504;
}

}  // namespace bergy
