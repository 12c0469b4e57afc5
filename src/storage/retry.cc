#include "storage/retry.h"

#include <optional>

#include "base/formatted.h"
#include "base/runtime/backoff.h"
#include "base/runtime/cancellation.h"

namespace bergy {

void with_retries(const std::function<void()>& request) {
  constexpr Backoff::Policy kPolicy = {
      .retries = 9, .min_wait_ms = 20, .max_wait_ms = 1000, .total_timeout_ms = 5000, .jitter = 0.5};
  std::optional<Backoff> backoff;  // Its time runs from the first failure.
  while (true) {
    throw_if_cancelled();
    try {
      request();
      FinishScope::note_progress();
      return;
    } catch (const TransientError& error) {
      throw_if_cancelled();
      if (!backoff) backoff.emplace(kPolicy);
      if (!backoff->wait())
        throw TransientError(formatted("{} (tried {} times)", error.what(), backoff->attempts()));
    }
  }
}

bool is_transient_status(int status) {
  return status == 408 || status == 429 || status == 500 || status == 502 || status == 503 || status == 504;
}

}  // namespace bergy
