// The one place that starts threads, and that decides whose turn it is to compute.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <memory>

#include "base/runtime/runtime_state.h"

// A Runtime of N threads has N - 1 turns for helpers, since whoever calls bergy works too. No caller needs a
// helper to finish, so loops may nest to any depth without a deadlock, and without multiplying threads.
namespace bergy {

/// Each kind of work has its own bound, so that waiting never keeps anything from computing.
enum class Lane : uint8_t {
  kComputing,
  /// Loops that mostly wait, for remote files or for the disk.
  kWaitingLoops,
  /// Requests, which those loops may wait for.
  kRequests,
};

/// Runs `step` on other threads, in the current Runtime. After each step a helper queues for its next turn,
/// if the step returned true. `step` must not throw.
class Helpers {
 public:
  Helpers(Lane lane, std::function<bool()> step) : lane_(lane), step_(std::move(step)) {}
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  /// Waits for the steps that have begun, and starts no more.
  ~Helpers();

  /// Has at least so many queue for a turn, which may come late or never.
  void ask(size_t count);

 private:
  friend class ThreadPool;
  friend void give_way();

  Lane lane_;
  std::function<bool()> step_;
  std::shared_ptr<RuntimeState> runtime_ = RuntimeState::current()->shared_from_this();
  // Guarded by the pool's mutex.
  size_t queued_ = 0;
  size_t running_ = 0;
  bool is_ending_ = false;
  std::condition_variable changed_;
};

/// While it lives, a thread that is no helper takes one of the current Runtime's turns, even if none is free;
/// or this thread, which is about to wait for others' computing, lends them its own.
class Turn {
 public:
  enum Use : int8_t { kTaken = 1, kLent = -1 };

  explicit Turn(Use use);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  std::shared_ptr<RuntimeState> runtime_ = RuntimeState::current()->shared_from_this();
  Use use_;
};

/// For a long computation that is not made of steps: lets those that queue for a turn go first.
void give_way();

/// For a call that may block for as long as it likes, such as serving a connection. It starts at once, in the
/// current Runtime, and the caller bounds how many there are. Dropping the future does not wait.
std::future<void> run_on_thread(std::function<void()> call);

}  // namespace bergy
