#include "reliability/simulation/scheduler.h"

#include <thread>

namespace bergy::test {

thread_local Scheduler::Turn* Scheduler::own_turn = nullptr;

void Scheduler::run(const std::vector<std::function<void()>>& actors) {
  std::vector<std::jthread> threads;
  for (const std::function<void()>& actor : actors) {
    threads.emplace_back([this, &actor, turn = &turns_.emplace_back()] {
      own_turn = turn;
      turn->signal.acquire();
      actor();
      turn->has_ended = true;
      if (Turn* next = choose()) next->signal.release();
    });
  }
  choose()->signal.release();
}

Scheduler::Turn* Scheduler::choose() {
  std::vector<Turn*> ready;
  Turn* first_to_wake = nullptr;
  for (Turn& turn : turns_) {
    if (turn.has_ended) continue;
    if (turn.stalled_until <= clock_) ready.push_back(&turn);
    if (first_to_wake == nullptr || turn.stalled_until < first_to_wake->stalled_until) first_to_wake = &turn;
  }
  return ready.empty() ? first_to_wake : dice_.pick(ready);
}

void Scheduler::hand_over() {
  Turn* next = choose();
  if (next == own_turn) return;
  next->signal.release();
  own_turn->signal.acquire();
}

void Scheduler::yield(int64_t chances) {
  if (own_turn == nullptr) return;
  ++clock_;
  if (dice_.one_in(chances)) hand_over();
}

void Scheduler::stall(int64_t yields) {
  if (own_turn == nullptr) return;
  own_turn->stalled_until = clock_ + yields;
  hand_over();
}

}  // namespace bergy::test
