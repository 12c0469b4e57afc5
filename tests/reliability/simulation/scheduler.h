#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <semaphore>
#include <vector>

namespace bergy::test {

/// The same numbers from a seed with every standard library, which its distributions do not promise.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(engine_() % static_cast<uint64_t>(limit)); }
  bool one_in(int64_t chances) { return below(chances) == 0; }
  template <typename Items>
  const auto& pick(const Items& items) {
    return items[below(std::ssize(items))];
  }
  Dice fork() { return Dice(engine_()); }

 private:
  std::mt19937_64 engine_;
};

/// Runs actors on threads of their own, but one at a time, in an order that the dice alone decide.
class Scheduler {
 public:
  explicit Scheduler(Dice dice) : dice_(dice) {}

  /// Returns when all have. They must not throw.
  void run(const std::vector<std::function<void()>>& actors);
  /// May let others run, one time in `chances`. Does nothing on a thread that is no actor's.
  void yield(int64_t chances);
  /// Lets the others run until they have reached so many calls to `yield`, or have ended.
  void stall(int64_t yields);

 private:
  struct Turn {
    std::binary_semaphore signal{0};
    bool has_ended = false;
    int64_t stalled_until = 0;
  };

  /// Null if all have ended.
  Turn* choose();
  void hand_over();

  Dice dice_;
  std::deque<Turn> turns_;
  int64_t clock_ = 0;
  static thread_local Turn* own_turn;
};

}  // namespace bergy::test
