#include "base/runtime/parallel.h"

#include <algorithm>
#include <exception>
#include <mutex>

#include "base/files/paths.h"

namespace bergy {
namespace {

void run_loop(Lane lane, size_t most_threads, size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  size_t failed_index = count;
  const auto step = [&, callers_scope = CancelScope::current()] {
    const size_t index = next++;
    if (index >= count) return false;
    const CancelScope scope(callers_scope);
    try {
      throw_if_cancelled();
      work(index);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (index < failed_index) failure = std::current_exception();
      failed_index = std::min(failed_index, index);
    }
    return next < count;
  };
  {
    Helpers helpers(lane, step);
    if (const size_t threads = std::min(count, most_threads); threads > 1) helpers.ask(threads - 1);
    while (step()) continue;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  run_loop(Lane::kComputing, available_threads(), count, work);
}

void parallel_waits(size_t at_once, size_t count, const std::function<void(size_t)>& work) {
  run_loop(Lane::kWaitingLoops, at_once, count, work);
}

void parallel_for_files(std::string_view folder, size_t count, const std::function<void(size_t)>& work) {
  if (is_local(folder)) return parallel_for(count, work);
  parallel_waits(std::max(available_threads(), kRequestsInFlight), count, work);
}

}  // namespace bergy
