#include "storage/retry.h"

#include <algorithm>
#include <optional>

#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/cancellation.h"

namespace bergy {

void with_retries(const std::function<void()>& request) {
  using namespace std::chrono_literals;
  constexpr int kMostAttempts = 10;
  constexpr auto kLongestPause = 1000ms;
  constexpr auto kPatience = 5s;

  std::optional<std::chrono::steady_clock::time_point> first_failure;
  std::chrono::milliseconds pause = 20ms;
  for (int attempt = 1;; ++attempt) {
    throw_if_cancelled();
    try {
      request();
      FinishScope::note_progress();
      return;
    } catch (const TransientError& error) {
      throw_if_cancelled();
      const auto now = std::chrono::steady_clock::now();
      if (!first_failure) first_failure = now;
      if (attempt == kMostAttempts || now - *first_failure > kPatience) {
        throw TransientError(formatted("{} (tried {} times)", error.what(), attempt));
      }
    }
    // At random, so that clients that failed together do not return together.
    cancellable_sleep((pause / 2) + std::chrono::milliseconds(random_id() % (pause.count() / 2)));
    pause = std::min(pause * 2, kLongestPause);
  }
}

bool is_transient_status(int status) {
  return status == 408 || status == 429 || status == 500 || status == 502 || status == 503 || status == 504;
}

}  // namespace bergy
