#include "rows/read/read_ahead.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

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
  ReadAhead(size_t count, OpenPart open) : count_(count), open_(std::move(open)) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { stopped_ = true; }

  data::BatchPtr next() {
    const Runtime::Scope scope(runtime_);
    std::unique_lock lock(mutex_);
    while (first_ < count_) {
      throw_if_cancelled();
      if (!is_ready()) {
        if (read_a_batch(lock)) continue;
        const Turn lent(Turn::kLent);
        has_read_.wait_for(lock, kCancelCheckInterval);
      } else if (Part& part = parts_.front(); !part.batches.empty()) {
        auto [batch, bytes] = std::move(part.batches.front());
        part.batches.pop_front();
        bytes_ -= bytes;
        ask_for_help();
        return batch;
      } else {
        if (part.error) std::rethrow_exception(part.error);
        parts_.pop_front();
        ++first_;
      }
    }
    return nullptr;
  }

 private:
  struct Part {
    std::shared_ptr<arrow::RecordBatchReader> reader;
    std::deque<std::pair<data::BatchPtr, int64_t>> batches;
    bool is_being_read = false;
    bool is_done = false;
    std::exception_ptr error;
  };

  bool is_ready() const {
    return !parts_.empty() && (parts_.front().is_done || !parts_.front().batches.empty());
  }

  /// Where in `parts_` to read next; just past them for a new part.
  std::optional<size_t> find_work() const {
    const auto part =
        std::ranges::find_if(parts_, [](const Part& it) { return !it.is_done && !it.is_being_read; });
    const size_t place = part - parts_.begin();
    if (first_ + place == count_ || place == threads_ * kPartsAheadPerThread) return std::nullopt;
    // The part that is being consumed must go on even when later ones have used the memory up.
    const bool is_urgent = place == 0 && (parts_.empty() || part->batches.size() < 2);
    return is_urgent || bytes_ < memory_.bytes() ? std::optional(place) : std::nullopt;
  }

  /// One at a time: each that finds work asks for the next.
  void ask_for_help() {
    if (threads_ > 1 && find_work()) helpers_.ask(1);
  }

  /// False if there is nothing to read now.
  bool read_a_batch(std::unique_lock<std::mutex>& lock) {
    const std::optional<size_t> place = find_work();
    if (!place) return false;
    Part& part = *place == parts_.size() ? parts_.emplace_back() : parts_[*place];
    const size_t index = first_ + *place;
    part.is_being_read = true;
    ask_for_help();
    lock.unlock();
    data::BatchPtr batch;
    try {
      if (!part.reader) part.reader = open_(index);
      batch = data::next_batch(*part.reader);
    } catch (...) {
      part.error = std::current_exception();
    }
    if (!batch) part.reader.reset();
    const int64_t bytes = batch ? arrow::util::TotalBufferSize(*batch) + kBatchOverheadBytes : 0;
    lock.lock();
    part.is_being_read = false;
    part.is_done = !batch;
    if (batch) part.batches.emplace_back(std::move(batch), bytes);
    bytes_ += bytes;
    has_read_.notify_one();
    return true;
  }

  const size_t count_;
  const OpenPart open_;
  const Runtime runtime_ = Runtime::current();
  const size_t threads_ = runtime_.threads();
  const MemoryClaim memory_{std::min(static_cast<int64_t>(std::min(count_, threads_)) * kBytesAheadPerThread,
                                     runtime_.memory_limit() / 8)};

  std::mutex mutex_;
  std::condition_variable has_read_;
  /// The parts from `first_` on that have been started.
  std::deque<Part> parts_;
  size_t first_ = 0;
  int64_t bytes_ = 0;
  std::atomic<bool> stopped_ = false;
  /// Last, since destroying it waits for the threads that use the rest.
  Helpers helpers_{Lane::kComputing, [this] {
                     const CancelScope scope([this] { return stopped_.load(); });
                     std::unique_lock lock(mutex_);
                     return !stopped_ && read_a_batch(lock);
                   }};
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> read_in_order(std::shared_ptr<arrow::Schema> schema, size_t count,
                                                        OpenPart open) {
  return data::make_batch_reader(std::move(schema), [parts = std::make_shared<ReadAhead>(
                                                         count, std::move(open))] { return parts->next(); });
}

}  // namespace bergy::rows
