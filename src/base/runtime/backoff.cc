#include "base/runtime/backoff.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/runtime_state.h"

namespace bergy {

bool Backoff::wait() {
  const Milliseconds left =
      Milliseconds(policy_.total_timeout_ms) - (std::chrono::steady_clock::now() - start_);
  if (retries_made_ >= policy_.retries || left.count() <= 0) return false;
  cancellable_sleep(std::min(left, next_pause()));
  return true;
}

Backoff::Milliseconds Backoff::next_pause() {
  constexpr int64_t kMostGrowths = 40;
  constexpr int64_t kRandomSteps = 1 << 20;
  const double factor = std::pow(policy_.growth, std::min(retries_made_++, kMostGrowths));
  const Milliseconds longest =
      std::min(Milliseconds(policy_.min_wait_ms) * factor, Milliseconds(policy_.max_wait_ms));
  const double chance = static_cast<double>(random_id() % kRandomSteps) / kRandomSteps;
  RuntimeState::current()->add(&RuntimeState::retries, 1);
  return longest * (1 - (policy_.jitter * chance));
}

}  // namespace bergy
