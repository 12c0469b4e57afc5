#include "rows/read/read_ahead.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/runtime/cancellation.h"
#include "base/runtime/parallel.h"
#include "bergy/arrow/io.h"

namespace bergy::rows {
namespace {

constexpr int64_t kBytesAheadPerThread = 48 << 20;
/// Bounds what is read ahead when parts are small or have few matching rows.
constexpr size_t kPartsAheadPerThread = 8;
/// So that batches without columns are not free.
constexpr int64_t kBatchOverheadBytes = 4096;

class ReadAhead {
 public:
  ReadAhead(size_t count, OpenPart open)
      : count_(count), open_(std::move(open)), thread_count_(std::min(count, available_threads())) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  ~ReadAhead() {
    {
      const std::scoped_lock lock(mutex_);
      stopped_ = true;
    }
    has_room_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  data::BatchPtr next() {
    while (threads_.size() < thread_count_) threads_.emplace_back([this] { work(); });
    std::unique_lock lock(mutex_);
    for (; first_ < count_; ++first_) {
      const auto is_ready = [&] {
        return !parts_.empty() && (parts_.front().is_done || !parts_.front().batches.empty());
      };
      while (!has_batch_.wait_for(lock, kCancelCheckInterval, is_ready)) throw_if_cancelled();
      has_room_.notify_all();
      Part& part = parts_.front();
      if (!part.batches.empty()) {
        auto [batch, bytes] = std::move(part.batches.front());
        part.batches.pop_front();
        bytes_ -= bytes;
        return batch;
      }
      if (part.error) std::rethrow_exception(part.error);
      parts_.pop_front();
    }
    return nullptr;
  }

 private:
  struct Part {
    std::deque<std::pair<data::BatchPtr, int64_t>> batches;
    bool is_done = false;
    std::exception_ptr error;
  };

  void work() {
    const CancelScope scope([this] { return stopped_.load(); });
    std::unique_lock lock(mutex_);
    while (true) {
      has_room_.wait(lock, [&] { return stopped_ || parts_.size() < thread_count_ * kPartsAheadPerThread; });
      const size_t index = first_ + parts_.size();
      if (stopped_ || index == count_) return;
      Part& part = parts_.emplace_back();
      lock.unlock();
      std::exception_ptr error;
      try {
        read(index, part);
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      part.error = error;
      part.is_done = true;
      has_batch_.notify_one();
    }
  }

  void read(size_t index, Part& part) {
    const auto reader = open_(index);
    while (data::BatchPtr batch = data::next_batch(*reader)) {
      const int64_t bytes = arrow::util::TotalBufferSize(*batch) + kBatchOverheadBytes;
      std::unique_lock lock(mutex_);
      part.batches.emplace_back(std::move(batch), bytes);
      bytes_ += bytes;
      if (index == first_) has_batch_.notify_one();
      // The part that is being consumed must go on even when later ones have used the memory up.
      has_room_.wait(lock, [&] {
        return stopped_ || std::cmp_less(bytes_, thread_count_ * kBytesAheadPerThread) ||
               (index == first_ && part.batches.size() < 2);
      });
      if (stopped_) return;
    }
  }

  const size_t count_;
  const OpenPart open_;
  const size_t thread_count_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable has_batch_;
  std::condition_variable has_room_;
  /// The parts from `first_` on that have been started.
  std::deque<Part> parts_;
  size_t first_ = 0;
  int64_t bytes_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> read_in_order(std::shared_ptr<arrow::Schema> schema, size_t count,
                                                        OpenPart open) {
  return data::make_batch_reader(std::move(schema), [parts = std::make_shared<ReadAhead>(
                                                         count, std::move(open))] { return parts->next(); });
}

}  // namespace bergy::rows
