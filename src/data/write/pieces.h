// Copies an array's values to the stack a piece at a time, without their NULLs, so that loops over them are
// tight.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "data/write/columns.h"

namespace bergy::data {

inline constexpr int64_t kPieceValues = 1024;

/// Rows of an array, in rising order.
struct Slots {
  int64_t count = 0;
  /// The rows run on from this one, unless they are listed.
  int64_t first = 0;
  const int32_t* listed = nullptr;
};

/// The rows from `begin` to `end` that are not NULL. The result may point into `storage`.
inline Slots present_rows(const arrow::Array& values, int64_t begin, int64_t end,
                          std::vector<int32_t>& storage) {
  if (values.null_count() == 0) return {.count = end - begin, .first = begin};
  const Validity valid(values);
  storage.resize(end - begin);
  int64_t count = 0;
  for (int64_t row = begin; row < end; ++row) {
    storage[count] = static_cast<int32_t>(row);
    count += valid(row) ? 1 : 0;
  }
  return {.count = count, .listed = storage.data()};
}

/// Calls `take` with spans of the values, none empty. `get` is as in visit_values.
template <typename Get, typename Take>
void for_each_piece(Get get, Slots slots, Take take) {
  using Element = ValueOf<Get>;
  std::array<Element, kPieceValues> piece;
  for (int64_t done = 0; done < slots.count; done += kPieceValues) {
    const int64_t count = std::min(kPieceValues, slots.count - done);
    if (slots.listed != nullptr) {
      for (int64_t index = 0; index < count; ++index) piece[index] = get(slots.listed[done + index]);
    } else {
      for (int64_t index = 0; index < count; ++index) piece[index] = get(slots.first + done + index);
    }
    take(std::span<const Element>(piece.data(), count));
  }
}

__extension__ using Unsigned128 = unsigned __int128;

/// The first 16 bytes of a value in memory's order, and any bytes after a shorter one. It is read in one go
/// unless that would pass `end`.
inline Unsigned128 leading_bytes(std::string_view value, const char* end) {
  Unsigned128 bytes = 0;
  if (end - value.data() >= std::ptrdiff_t{sizeof bytes}) [[likely]] {
    std::memcpy(&bytes, value.data(), sizeof bytes);
    return bytes;
  }
  std::array<char, sizeof bytes> padded{};
  std::ranges::copy(value, padded.begin());
  return std::bit_cast<Unsigned128>(padded);
}

/// How far memory may be read from any value of a piece, since all lie in one buffer and in order.
inline const char* end_of(std::span<const std::string_view> piece) {
  return piece.back().data() + piece.back().size();
}

}  // namespace bergy::data
