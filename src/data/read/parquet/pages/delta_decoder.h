// Decodes Parquet's DELTA_BINARY_PACKED integers.
#pragma once

#include <cstdint>
#include <span>

namespace bergy::data {

/// Parquet's library refuses the differences of 33 bits that DuckDB writes between 32-bit numbers.
/// Throws CorruptFileError.
class DeltaDecoder {
 public:
  explicit DeltaDecoder(std::span<const uint8_t> bytes);

  /// `Number` is int32_t or int64_t.
  template <typename Number>
  void read(std::span<Number> out);

 private:
  uint64_t take_unsigned();
  uint64_t take_signed();
  std::span<const uint8_t> take_bytes(uint64_t count);
  void start_miniblock();

  std::span<const uint8_t> rest_;
  uint64_t miniblocks_in_a_block_ = 0;
  uint64_t miniblock_values_ = 0;
  uint64_t values_left_ = 0;
  bool is_at_start_ = true;
  /// Sums wrap around, as the format means them to.
  uint64_t value_ = 0;

  uint64_t least_difference_ = 0;
  /// Of the block's miniblocks that are still to come.
  std::span<const uint8_t> widths_;
  std::span<const uint8_t> miniblock_;
  uint64_t width_ = 0;
  uint64_t miniblock_left_ = 0;
  uint64_t next_bit_ = 0;
};

}  // namespace bergy::data
