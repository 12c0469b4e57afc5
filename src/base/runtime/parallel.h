// Spreads a loop over the Runtime's threads, or runs one piece of work beside the caller.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/runtime/cancellation.h"
#include "base/runtime/threads.h"

namespace bergy {

/// The current Runtime's.
inline size_t available_threads() { return Runtime::current().threads(); }

/// Calls `work(0)` to `work(count - 1)` on this thread and on those that are free, and waits for them.
/// After a failure no more are started, and the exception of the lowest index is thrown.
void parallel_for(size_t count, const std::function<void(size_t index)>& work);

/// The same for work that only waits, `at_once` at a time however few threads may compute.
void parallel_waits(size_t at_once, size_t count, const std::function<void(size_t index)>& work);

inline constexpr size_t kRequestsInFlight = 32;

/// The same for work on files in `folder`, which mostly waits if that is remote.
void parallel_for_files(std::string_view folder, size_t count, const std::function<void(size_t index)>& work);

/// Work on another thread, which may outlast the CancelScope that started it. Destroying it cancels the work,
/// and waits for that.
template <typename Result>
class BackgroundWork {
 public:
  template <typename Work>
  explicit BackgroundWork(Work work, Lane lane = Lane::kRequests)
      : lane_(lane), work_(std::move(work)), helper_(lane, [this] {
          const CancelScope scope([this] { return is_unwanted_.load(); });
          run_once();
          return false;
        }) {
    helper_.ask(1);
  }
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  ~BackgroundWork() { is_unwanted_ = true; }

  bool is_done() const { return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

  /// Throws the work's error each time. Computing that has not begun is done on this thread. A wait for a
  /// request throws CancelledError if this thread is cancelled, and the request goes on.
  decltype(auto) get() const {
    if (lane_ != Lane::kComputing) {
      await_ready(result_);
    } else if (run_once(); !is_done()) {
      const Turn lent(Turn::kLent);
      result_.wait();
    }
    return result_.get();
  }

 private:
  void run_once() const {
    if (!has_begun_.exchange(true)) work_();
  }

  Lane lane_;
  mutable std::packaged_task<Result()> work_;
  std::shared_future<Result> result_ = work_.get_future();
  mutable std::atomic<bool> has_begun_ = false;
  std::atomic<bool> is_unwanted_ = false;
  /// Last, since destroying it waits for the thread that uses the rest.
  Helpers helper_;
};

}  // namespace bergy
