// The threads and memory that bergy may use, for the whole process or for one job.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace bergy {

class CancelScope;
struct RuntimeState;

/// 0 leaves a limit to the enclosing Runtime, and in the end to the machine and the process's cgroup.
struct RuntimeLimits {
  /// How many threads compute for a call, the caller's included. Those that only wait are not counted.
  int threads = 0;
  /// In bytes, for all the work together.
  int64_t memory_limit = 0;
};

struct ShareOptions {
  RuntimeLimits limits;
  /// Asked often, from any thread. Once it returns true, the share's work throws CancelledError.
  std::function<bool()> cancelled;
  /// Gets the share's warnings, one call at a time, in place of the enclosing Runtime's handler.
  std::function<void(const std::string& message)> on_warning;
};

/// Of a Runtime and its shares together.
struct RuntimeMetrics {
  /// Threads that compute now, beside the callers' own.
  int64_t busy_helpers = 0;
  /// The bytes that running work has asked for. Beyond the limit, each gets less in proportion.
  int64_t memory_claimed = 0;
  /// So far: what writes have spilled to disk, and how often work has paused before trying again.
  int64_t bytes_spilled = 0;
  int64_t retries = 0;
};

/// Gives work its threads and memory. All work uses the process's, unless a Scope on its thread names a
/// share:
///
///     const Runtime background = Runtime::process().share({.limits = {.threads = 2}});
///     const Runtime::Scope scope(background);
///
/// Copies are the same Runtime, and any number of threads may use it. Threads start when they are first
/// needed, in a forked child too.
class Runtime {
 public:
  class Scope;

  /// By default it has a thread for each core, and 80% of the memory, that the process may use.
  static Runtime process();
  /// That of this thread's innermost Scope, or else the process's.
  static Runtime current();

  /// A part of this one: its work counts against both, and stops when either is cancelled.
  /// Throws InvalidInputError for a negative limit, as does `set_limits`.
  Runtime share(ShareOptions options) const;
  /// Replaces both limits, for work that starts from now on.
  void set_limits(RuntimeLimits limits) const;

  /// What was set, here or in an enclosing Runtime; 0 where nothing was.
  RuntimeLimits limits() const;
  /// What is in force. Unless they are set, there are no more threads than one and one for each 64 MiB.
  int threads() const;
  int64_t memory_limit() const;
  /// What a write may hold by default: 40% of the limit, and unless that was set, 1 GiB at most.
  int64_t write_memory() const;

  RuntimeMetrics metrics() const;

 private:
  friend struct RuntimeState;
  explicit Runtime(std::shared_ptr<RuntimeState> state) : state_(std::move(state)) {}

  std::shared_ptr<RuntimeState> state_;
};

/// While it lives, calls on this thread work in the Runtime, as do the streams that they open.
/// Scopes must end in the reverse order of their making, on the thread that made them.
class Runtime::Scope {
 public:
  explicit Scope(Runtime runtime);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  Runtime runtime_;
  RuntimeState* previous_;
  std::unique_ptr<CancelScope> cancellation_;
};

}  // namespace bergy
