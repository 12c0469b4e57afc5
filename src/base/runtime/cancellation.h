// Lets work be stopped at any wait, while a commit or a clean-up gets time to finish.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <utility>

// How work is stopped. Whoever starts work opens a CancelScope, and every wait and loop below it on that
// thread asks `is_cancelled`, so no function between them needs a parameter for it.
namespace bergy {

/// The longest that a wait goes without asking.
inline constexpr std::chrono::milliseconds kCancelCheckInterval{20};

/// While it lives, this thread's work stops once `cancelled` has returned true, or an enclosing scope says
/// so. Scopes must end in the reverse order of their making, on the thread that made them.
class CancelScope {
 public:
  /// `cancelled` may be empty. It is asked often, also from the threads of `parallel_for`.
  explicit CancelScope(std::function<bool()> cancelled);
  /// Gives a helper thread the `current` scope of another, which must wait for it.
  explicit CancelScope(const CancelScope* borrowed);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

  /// This thread's innermost; null if its work cannot be cancelled.
  static const CancelScope* current();

 private:
  friend class FinishScope;
  friend bool is_cancelled();

  /// The innermost that is cancelled, from this one outwards, or null.
  const CancelScope* find_cancelled() const;

  std::function<bool()> cancelled_;
  const CancelScope* previous_;
  const CancelScope* enclosing_;
  mutable std::atomic<bool> was_cancelled_ = false;
  /// How many FinishScopes have waited in vain since.
  mutable std::atomic<int> servers_given_up_ = 0;
};

/// For what should be finished although the work is cancelled: a commit that is under way, or the removal of
/// uncommitted files. Inside it, a cancellation counts only once no request has succeeded for 600 ms. That
/// time halves whenever it runs out, so all of them together cannot keep the user waiting. After a second
/// it counts in any case.
class FinishScope {
 public:
  FinishScope();
  FinishScope(const FinishScope&) = delete;
  FinishScope& operator=(const FinishScope&) = delete;
  ~FinishScope();

  /// A request of this thread has succeeded.
  static void note_progress();

 private:
  bool has_lost_patience();

  const CancelScope* work_ = CancelScope::current();
  FinishScope* previous_;
  std::atomic<std::chrono::steady_clock::time_point> silent_since_{};
  std::atomic<std::chrono::steady_clock::time_point> cancelled_since_{};
  CancelScope scope_;
};

bool is_cancelled();
/// Throws CancelledError.
void throw_if_cancelled();

/// The library's one sleep. Throws CancelledError.
void cancellable_sleep(std::chrono::duration<double, std::milli> time);
/// Waits until the descriptor can be read; false if `limit` passes first. Throws CancelledError.
bool await_readable(int descriptor, std::chrono::milliseconds limit);

/// Waits until the future is ready, unless it is deferred. Throws CancelledError.
template <typename Future>
void await_ready(const Future& future) {
  while (future.wait_for(kCancelCheckInterval) == std::future_status::timeout) throw_if_cancelled();
}

/// For a call into a library that cannot be interrupted. If this thread is cancelled, it throws
/// CancelledError and leaves the call to end on another thread, so `call` must own all that it uses.
void run_abandonable(std::function<void()> call);

/// The same, for a call with a result.
template <typename Call>
auto ask_abandonable(Call call) {
  const auto result = std::make_shared<decltype(call())>();
  run_abandonable([result, call = std::move(call)]() mutable { *result = call(); });
  return std::move(*result);
}

}  // namespace bergy
