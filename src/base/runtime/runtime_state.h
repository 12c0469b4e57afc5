// What a Runtime holds, and how work takes its part of the memory.
#pragma once

#include <atomic>

#include "bergy/runtime.h"

namespace bergy {

struct RuntimeState : std::enable_shared_from_this<RuntimeState> {
  /// This thread's. A helper is given that of the work that it helps.
  static RuntimeState*& current();

  Runtime runtime() { return Runtime(shared_from_this()); }
  /// Adds to one of the counts, here and in every enclosing Runtime.
  void add(std::atomic<int64_t> RuntimeState::* count, int64_t amount);

  std::shared_ptr<RuntimeState> parent;
  std::atomic<int> threads = 0;
  std::atomic<int64_t> memory_limit = 0;
  std::function<bool()> cancelled;
  std::function<void(const std::string&)> on_warning;
  /// As in RuntimeMetrics, but a caller that waits and lends its turn counts as -1 helper.
  std::atomic<int64_t> busy_helpers = 0, memory_claimed = 0, bytes_spilled = 0, retries = 0;
};

/// While it lives, a part of the current Runtime's memory.
class MemoryClaim {
 public:
  explicit MemoryClaim(int64_t wanted);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim();

  /// What was wanted, or less while all the claims together exceed a limit. Ask again as the work goes on.
  int64_t bytes() const;

 private:
  std::shared_ptr<RuntimeState> runtime_ = RuntimeState::current()->shared_from_this();
  int64_t wanted_;
};

/// How large a batch may be that each thread holds, with a few copies: `most`, unless memory is short.
int64_t bytes_for_a_batch(int64_t most);

}  // namespace bergy
