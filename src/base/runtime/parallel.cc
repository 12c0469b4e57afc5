#include "base/runtime/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/files/paths.h"
#include "base/runtime/cancellation.h"

namespace bergy {

size_t available_threads() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

namespace {

void run_on_threads(size_t most_threads, size_t count, const std::function<void(size_t)>& work) {
  // A loop inside a loop that already fills the cores runs on its own thread.
  thread_local bool cores_are_busy = false;
  const size_t threads = cores_are_busy ? 1 : std::min(count, most_threads);
  const bool fills_cores = cores_are_busy || threads >= available_threads();

  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  size_t failed_index = count;
  const CancelScope* callers_scope = CancelScope::current();
  const auto run = [&] {
    const CancelScope scope(callers_scope);
    const bool were_busy = std::exchange(cores_are_busy, fills_cores);
    for (size_t index = next++; index < count; index = next++) {
      try {
        throw_if_cancelled();
        work(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) failure = std::current_exception();
        failed_index = std::min(failed_index, index);
      }
    }
    cores_are_busy = were_busy;
  };
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < threads; ++i) helpers.emplace_back(run);
    run();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  run_on_threads(available_threads(), count, work);
}

void parallel_for_files(std::string_view folder, size_t count, const std::function<void(size_t)>& work) {
  run_on_threads(std::max(available_threads(), is_local(folder) ? 0 : kRequestsInFlight), count, work);
}

}  // namespace bergy
