// A bit for each row of a batch, laid out as Arrow's bitmaps are.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/vectorized.h"

namespace arrow {
class Buffer;
}

namespace bergy::data {

class RowMask {
 public:
  RowMask(int64_t length, bool value);

  /// Of the rows for which `test(row)` is true.
  template <typename Test>
  [[gnu::always_inline]] static RowMask where(int64_t length, Test test) {
    RowMask mask(length, false);
    uint64_t* word = mask.words_.data();
    std::array<uint8_t, 64> flags;
    int64_t row = 0;
    for (; row + 64 <= length; row += 64) {
      for (int bit = 0; bit < 64; ++bit) flags[bit] = test(row + bit);
      *word++ = pack(flags);
    }
    for (int bit = 0; row + bit < length; ++bit) *word |= uint64_t{test(row + bit)} << bit;
    return mask;
  }

  bool has(int64_t row) const { return (words_[row / 64] >> (row % 64)) & 1; }
  void set(int64_t row) { words_[row / 64] |= uint64_t{1} << (row % 64); }
  void clear(int64_t row) { words_[row / 64] &= ~(uint64_t{1} << (row % 64)); }

  void operator&=(const RowMask& other);
  void operator|=(const RowMask& other);
  /// With a bitmap of Arrow's, from the bit at `offset` on.
  void intersect(const uint8_t* bitmap, int64_t offset);

  bool is_empty() const {
    return std::ranges::all_of(words_, [](uint64_t word) { return word == 0; });
  }
  int64_t count() const;
  /// Replaces `rows` with those that are set, in order, each counted from the first of them. Returns that
  /// first row. There must be one.
  int64_t list_from_first(std::vector<uint32_t>& rows) const;

  std::shared_ptr<arrow::Buffer> to_bitmap() const;

 private:
  [[gnu::always_inline]] static uint64_t pack(const std::array<uint8_t, 64>& flags) {
    // The product has the low bit of each of eight bytes in its top byte.
    constexpr uint64_t kGather = 0x0102040810204080;
    uint64_t word = 0;
    for (int bit = 0; bit < 64; bit += 8)
      word |= (load_unaligned<uint64_t>(&flags[bit]) * kGather >> 56) << bit;
    return word;
  }

  int64_t length_;
  /// The bits beyond the length are 0.
  std::vector<uint64_t> words_;
};

}  // namespace bergy::data
