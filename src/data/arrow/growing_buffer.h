// Bytes that grow at their end, in Arrow's memory.
#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "bergy/arrow/status.h"

namespace bergy::data {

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

  void append(std::string_view bytes) { std::ranges::copy(bytes, extend<char>(std::ssize(bytes)).data()); }

  std::string_view view() const {
    return buffer_ ? std::string_view(buffer_->data_as<char>(), size_) : std::string_view();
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

}  // namespace bergy::data
