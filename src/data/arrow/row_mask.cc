#include "data/arrow/row_mask.h"

#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>

#include <bit>

#include "bergy/arrow/status.h"

namespace bergy::data {

RowMask::RowMask(int64_t length, bool value)
    : length_(length), words_((length + 63) / 64, value ? ~uint64_t{0} : 0) {
  if (length % 64 != 0) words_.back() >>= 64 - (length % 64);
}

void RowMask::operator&=(const RowMask& other) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
}

void RowMask::operator|=(const RowMask& other) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
}

void RowMask::intersect(const uint8_t* bitmap, int64_t offset) {
  RowMask other(length_, false);
  arrow::internal::CopyBitmap(bitmap, offset, length_, reinterpret_cast<uint8_t*>(other.words_.data()), 0);
  *this &= other;
}

int64_t RowMask::count() const {
  return arrow::internal::CountSetBits(reinterpret_cast<const uint8_t*>(words_.data()), 0, length_);
}

int64_t RowMask::list_from_first(std::vector<uint32_t>& rows) const {
  /// For each value of a byte, where its set bits are.
  static constexpr auto kSetBits = [] {
    std::array<std::array<uint8_t, 8>, 256> table{};
    for (int byte = 0; byte < 256; ++byte) {
      for (uint8_t bit = 0, found = 0; bit < 8; ++bit) {
        if ((byte >> bit) & 1) table[byte][found++] = bit;
      }
    }
    return table;
  }();
  const size_t start = std::ranges::find_if(words_, [](uint64_t word) { return word != 0; }) - words_.begin();
  const auto first = static_cast<uint32_t>((64 * start) + std::countr_zero(words_[start]));
  const int64_t total = count();
  rows.resize(total + 8);  // Each byte writes eight, and the next overwrites those that were not set.
  vectorized([words = words_.data(), size = words_.size(), start, first, list = rows.data()] {
    uint32_t* out = list;
    for (size_t i = start; i < size; ++i) {
      auto row = static_cast<uint32_t>((64 * i) - first);
      for (uint64_t word = words[i]; word != 0; word >>= 8, row += 8) {
        const std::array<uint8_t, 8> bits = kSetBits[word & 255];
        for (int k = 0; k < 8; ++k) out[k] = row + bits[k];
        out += std::popcount(word & 255);
      }
    }
  });
  rows.resize(total);
  return first;
}

std::shared_ptr<arrow::Buffer> RowMask::to_bitmap() const {
  std::shared_ptr<arrow::Buffer> bitmap = unwrap(arrow::AllocateBuffer(8 * std::ssize(words_)));
  std::ranges::copy(words_, bitmap->mutable_data_as<uint64_t>());
  return bitmap;
}

}  // namespace bergy::data
