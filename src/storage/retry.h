// Tells which failures of a request may pass, and repeats the request with growing pauses.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/runtime/backoff.h"
#include "bergy/engine/errors.h"
#include "bergy/snapshot.h"

namespace bergy {

/// The server is there, and has said that it cannot serve the request now.
struct Busy {
  /// How long it asks to be left alone, if it says.
  std::optional<std::chrono::milliseconds> retry_after;
};

/// A request failed in a way that may pass: no connection, a reply cut short, a server that is busy.
class TransientError : public IoError {
 public:
  explicit TransientError(const std::string& message, std::optional<Busy> why = std::nullopt)
      : IoError(message), busy(why) {}

  std::optional<Busy> busy;
};

constexpr std::chrono::seconds kConnectTimeout{4};
/// How long a connection may stay silent.
constexpr std::chrono::seconds kStallTimeout{20};

/// How long the requests to one server are repeated. A busy server gets all that `backoff` allows. Any other
/// failure gets five seconds of it, since it may come from a wrong address. Safe to share between threads.
struct RetryPolicy {
  /// Takes `SERVICE.retry.num-retries`, `.min-wait-ms`, `.max-wait-ms` and `.total-timeout-ms`. `count_key`
  /// is another library's name for the first, such as `glue.max-retries`. Throws InvalidInputError.
  static RetryPolicy from(const Properties& properties, std::string_view service,
                          std::string_view count_key = "");

  Backoff::Policy backoff{.min_wait_ms = 20, .max_wait_ms = 5000, .total_timeout_ms = 120'000, .jitter = 0.5};
  /// Whether every failure gets all of `backoff` once the server has answered a request.
  bool outlasts_outages = false;
  /// Whether every failure gets all of it from the start, since the user has set the time.
  bool is_always_patient = false;
  /// The property that gives more time, for messages. It may be empty.
  std::string setting;
  /// Tests replace the sleep. A pause counts as time that has passed, however long the call takes.
  std::function<void(Backoff::Milliseconds)> pause;

  /// What the requests have learnt of the server. Copies of a policy share it.
  struct History {
    std::atomic<bool> has_answered = false;
    std::atomic<std::chrono::steady_clock::time_point> quiet_until{};
    /// For a while after one request has waited in vain, others do not, such as those that clean up after it.
    std::atomic<std::chrono::steady_clock::time_point> impatient_until{};
  };
  std::shared_ptr<History> history = std::make_shared<History>();
};

/// Runs a request that is safe to repeat. After a TransientError it pauses, for longer each time and at least
/// as long as the server asks, and tries again. In the end it throws the last error, which an enclosing call
/// does not retry. Throws CancelledError before any attempt, the first too, if the work is cancelled.
void with_retries(const RetryPolicy& policy, const std::function<void()>& request);
/// With the default policy.
void with_retries(const std::function<void()>& request);

/// Whether an HTTP status says that the same request may succeed later.
bool is_transient_status(int status);

}  // namespace bergy
