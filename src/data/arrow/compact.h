// Picks rows from arrays, and turns the compact forms that a reader gives into canonical ones.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "bergy/arrow/types.h"

namespace bergy::data {

// bergy/arrow/reading.h describes the compact forms.

/// What `expand` makes of an array of this type; null if it is not compact.
std::shared_ptr<arrow::DataType> expanded_type(const arrow::DataType& type);

/// Any other array is returned as it is. A dictionary's values must not grow beyond 2 GiB.
ArrayPtr expand(const ArrayPtr& array);

/// The compact form of the array's first value, `length` times.
ArrayPtr repeat_first(const ArrayPtr& array, int64_t length);

/// The values at `rows`, which must be in range, in the array's own form.
ArrayPtr take_rows(const ArrayPtr& array, std::span<const uint32_t> rows);

/// `out` gets the values at `rows`, which have `width` bytes each.
void gather_values(const uint8_t* values, int64_t width, std::span<const uint32_t> rows, uint8_t* out);

/// How far `copy_short_bytes` may write beyond the end of a value.
inline constexpr int64_t kCopyStep = 32;

/// Copies in steps of one size, which costs short strings far less than a call and its branches.
inline void copy_short_bytes(const uint8_t* from, const uint8_t* readable_end, int64_t size, uint8_t* to) {
  if (size <= kCopyStep && readable_end - from >= kCopyStep) {
    std::memcpy(to, from, kCopyStep);
  } else if (size <= 2 * kCopyStep && readable_end - from >= 2 * kCopyStep && size > kCopyStep) {
    std::memcpy(to, from, 2 * kCopyStep);
  } else if (size > 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace bergy::data
