#include "data/read/parquet/pages/delta_decoder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "data/read/parquet/pages/value_buffers.h"

namespace bergy::data {

DeltaDecoder::DeltaDecoder(std::span<const uint8_t> bytes) : rest_(bytes) {
  const uint64_t block_values = take_unsigned();
  miniblocks_in_a_block_ = take_unsigned();
  values_left_ = take_unsigned();
  value_ = take_signed();
  if (block_values == 0 || block_values > INT32_MAX || miniblocks_in_a_block_ == 0 ||
      miniblocks_in_a_block_ > block_values || block_values % (8 * miniblocks_in_a_block_) != 0)
    throw CorruptFileError("a page of differences has blocks of an impossible size");
  miniblock_values_ = block_values / miniblocks_in_a_block_;
}

template <typename Number>
void DeltaDecoder::read(std::span<Number> out) {
  if (out.size() > values_left_) throw_values_missing();
  while (!out.empty()) {
    size_t count = 1;
    if (std::exchange(is_at_start_, false)) {
      out[0] = static_cast<Number>(value_);
    } else {
      if (miniblock_left_ == 0) start_miniblock();
      count = std::min<size_t>(out.size(), miniblock_left_);
      const uint64_t width = width_;
      const uint64_t mask = width == 0 ? 0 : ~uint64_t{0} >> (64 - width);
      const uint64_t least = least_difference_;
      const std::span<const uint8_t> bytes = miniblock_;
      uint64_t value = value_;
      uint64_t bit = next_bit_;
      for (Number& number : out.first(count)) {
        uint64_t bits = 0;
        if (width <= 56 && (bit / 8) + 8 <= bytes.size()) {
          bits = load_unaligned<uint64_t>(&bytes[bit / 8]) >> (bit % 8);
        } else {
          __uint128_t wide = 0;
          std::memcpy(&wide, bytes.data() + (bit / 8), std::min<size_t>(9, bytes.size() - (bit / 8)));
          bits = wide >> (bit % 8);
        }
        number = static_cast<Number>(value += least + (bits & mask));
        bit += width;
      }
      value_ = value;
      next_bit_ = bit;
      miniblock_left_ -= count;
    }
    values_left_ -= count;
    out = out.subspan(count);
  }
}

template void DeltaDecoder::read(std::span<int32_t>);
template void DeltaDecoder::read(std::span<int64_t>);

void DeltaDecoder::start_miniblock() {
  if (widths_.empty()) {
    least_difference_ = take_signed();
    widths_ = take_bytes(miniblocks_in_a_block_);
  }
  width_ = std::exchange(widths_, widths_.subspan(1)).front();
  if (width_ > 64) throw CorruptFileError("a page has differences of more than 64 bits");
  miniblock_left_ = std::min(miniblock_values_, values_left_);
  next_bit_ = 0;
  miniblock_ = rest_;  // With what follows it, which a load of 8 bytes may touch.
  take_bytes(((miniblock_left_ * width_) + 7) / 8);
}

std::span<const uint8_t> DeltaDecoder::take_bytes(uint64_t count) {
  if (count > rest_.size()) throw_values_missing();
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

uint64_t DeltaDecoder::take_unsigned() {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = take_bytes(1).front();
    number |= (byte & uint64_t{0x7f}) << shift;
    if (byte < 0x80) return number;
  }
  throw CorruptFileError("a page of differences has a number of more than 64 bits");
}

uint64_t DeltaDecoder::take_signed() {
  const uint64_t zigzag = take_unsigned();
  return (zigzag >> 1) ^ -(zigzag & 1);
}

}  // namespace bergy::data
