// What the decoders of fixed and of variable values share: a growing buffer, and dictionary indices.
#pragma once

#include <arrow/buffer.h>
#include <parquet/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "base/vectorized.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/read/parquet/pages/hybrid_decoder.h"

namespace bergy::data {

/// How many values are decoded at a time on the stack.
inline constexpr int64_t kValuesAtOnce = 1024;

[[noreturn]] inline void throw_values_missing() {
  throw CorruptFileError("a page has fewer values than its levels say");
}

/// Unlike Arrow's builders, it never writes zeros over its spare room.
class GrowingBuffer {
 public:
  int64_t size() const { return size_; }
  int64_t capacity() const { return buffer_ ? buffer_->capacity() : 0; }

  template <typename T = uint8_t>
  T* data() {
    return buffer_->mutable_data_as<T>();
  }

  void reserve(int64_t bytes) {
    if (!buffer_) buffer_ = unwrap(arrow::AllocateResizableBuffer(std::max<int64_t>(bytes, 1)));
    if (bytes > capacity()) check(buffer_->Reserve(std::max(bytes, capacity() + (capacity() / 2))));
  }

  void resize(int64_t bytes) {
    reserve(bytes);
    size_ = bytes;
  }

  /// The new room at the end.
  template <typename T = uint8_t>
  std::span<T> extend(int64_t count) {
    const int64_t start = size_;
    resize(start + (count * int64_t{sizeof(T)}));
    return {reinterpret_cast<T*>(data() + start), static_cast<size_t>(count)};
  }

  /// Leaves it empty.
  std::shared_ptr<arrow::Buffer> finish() {
    reserve(0);
    const bool is_wasteful = capacity() > size_ + (size_ / 4) + 256;
    check(buffer_->Resize(capacity(), false));  // Arrow shrinks only what is within the size.
    check(buffer_->Resize(std::exchange(size_, 0), is_wasteful));
    return std::exchange(buffer_, nullptr);
  }

  /// Moves the values to the slots that are present, from the last to the first, and fills the rest.
  template <typename T>
  void spread(std::span<const uint8_t> is_present, T absent) {
    int64_t unmoved = size_ / int64_t{sizeof(T)};
    resize(std::ssize(is_present) * int64_t{sizeof(T)});
    T* const values = data<T>();
    for (int64_t slot = std::ssize(is_present) - 1; slot >= unmoved; --slot) {
      unmoved -= is_present[slot];
      const std::array<T, 2> choices{absent, values[unmoved]};
      values[slot] = choices[is_present[slot]];
    }
  }

 private:
  std::shared_ptr<arrow::ResizableBuffer> buffer_;
  int64_t size_ = 0;
};

inline bool uses_dictionary(parquet::Encoding::type encoding) {
  return encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
}

/// The indices of one page, each checked against the size of the dictionary.
class DictionaryIndices {
 public:
  void set_entries(int64_t count) { entries_ = count; }

  void start_page(std::span<const uint8_t> bytes) {
    // A page of only NULLs may lack even the width.
    decoder_ = bytes.empty() ? HybridDecoder() : HybridDecoder(bytes.subspan(1), bytes[0]);
  }

  void skip(int64_t count) { decoder_.skip(count); }

  void read(std::span<uint32_t> out) {
    decoder_.read(out);
    const uint32_t highest = vectorized([out] {
      uint32_t most = 0;
      for (const uint32_t index : out) most = std::max(most, index);
      return most;
    });
    if (!out.empty() && highest >= entries_)
      throw CorruptFileError("a page has an index beyond its dictionary");
  }

 private:
  HybridDecoder decoder_;
  int64_t entries_ = 0;
};

}  // namespace bergy::data
