#include "base/runtime/cancellation.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/runtime/threads.h"
#include "bergy/error.h"

namespace bergy {
namespace {

using SteadyClock = std::chrono::steady_clock;

thread_local const CancelScope* innermost_scope = nullptr;
thread_local FinishScope* innermost_finish = nullptr;

}  // namespace

CancelScope::CancelScope(std::function<bool()> cancelled)
    : cancelled_(std::move(cancelled)), previous_(innermost_scope), enclosing_(innermost_scope) {
  if (cancelled_) innermost_scope = this;
}

CancelScope::CancelScope(const CancelScope* borrowed) : previous_(innermost_scope), enclosing_(nullptr) {
  innermost_scope = borrowed;
}

CancelScope::~CancelScope() { innermost_scope = previous_; }

const CancelScope* CancelScope::current() { return innermost_scope; }

const CancelScope* CancelScope::find_cancelled() const {
  for (const CancelScope* scope = this; scope != nullptr; scope = scope->enclosing_) {
    if (!scope->was_cancelled_ && !scope->cancelled_()) continue;
    scope->was_cancelled_ = true;
    return scope;
  }
  return nullptr;
}

FinishScope::FinishScope()
    : previous_(innermost_finish),
      // Directly inside another, it adds no time of its own.
      scope_(work_ == nullptr || (previous_ != nullptr && work_ == &previous_->scope_)
                 ? std::function<bool()>()
                 : [this] { return has_lost_patience(); }) {
  scope_.enclosing_ = nullptr;
  if (scope_.cancelled_) innermost_finish = this;
}

FinishScope::~FinishScope() { innermost_finish = previous_; }

void FinishScope::note_progress() {
  if (innermost_finish != nullptr) innermost_finish->silent_since_ = SteadyClock::time_point();
}

bool FinishScope::has_lost_patience() {
  constexpr std::chrono::milliseconds kPatience{600};
  constexpr int kMostHalvings = 6;
  const CancelScope* cancelled = work_->find_cancelled();
  if (cancelled == nullptr) return false;
  const auto now = SteadyClock::now();
  if (SteadyClock::time_point start;
      !cancelled_since_.compare_exchange_strong(start, now) && now - start > std::chrono::seconds(1))
    return true;
  SteadyClock::time_point since;
  if (silent_since_.compare_exchange_strong(since, now)) return false;
  if (now - since < kPatience / (1 << std::min(cancelled->servers_given_up_.load(), kMostHalvings)))
    return false;
  ++cancelled->servers_given_up_;
  return true;
}

bool is_cancelled() { return innermost_scope != nullptr && innermost_scope->find_cancelled() != nullptr; }

void throw_if_cancelled() {
  if (is_cancelled()) throw CancelledError("the work was cancelled");
}

void cancellable_sleep(std::chrono::duration<double, std::milli> time) {
  const auto start = SteadyClock::now();
  throw_if_cancelled();
  for (auto left = time; left.count() > 0; left = time - (SteadyClock::now() - start)) {
    std::this_thread::sleep_for(std::min<decltype(time)>(left, kCancelCheckInterval));
    throw_if_cancelled();
  }
}

bool await_readable(int descriptor, std::chrono::milliseconds limit) {
  for (const auto end = SteadyClock::now() + limit; SteadyClock::now() < end; throw_if_cancelled()) {
    pollfd input{.fd = descriptor, .events = POLLIN};
    const int ready = ::poll(&input, 1, static_cast<int>(kCancelCheckInterval.count()));
    // The read that follows reports any other failure.
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
  }
  return false;
}

void run_abandonable(std::function<void()> call) {
  if (innermost_scope == nullptr) {
    call();
    return;
  }
  const auto is_abandoned = std::make_shared<std::atomic<bool>>(false);
  std::future<void> outcome = run_on_thread([is_abandoned, call = std::move(call)] {
    const CancelScope scope([&] { return is_abandoned->load(); });
    call();
  });
  try {
    await_ready(outcome);
  } catch (...) {
    *is_abandoned = true;
    throw;
  }
  outcome.get();
}

}  // namespace bergy
