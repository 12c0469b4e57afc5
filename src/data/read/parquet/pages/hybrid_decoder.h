// Decodes Parquet's hybrid of repeated and bit-packed numbers, in which levels and dictionary indices are
// stored.
#pragma once

#include <cstdint>
#include <span>

namespace bergy::data {

/// Parquet's library keeps its own decoder private. Throws CorruptFileError if the numbers run out.
class HybridDecoder {
 public:
  HybridDecoder() = default;
  /// Each number has `width` bits.
  HybridDecoder(std::span<const uint8_t> bytes, int width);

  /// For numbers of up to 32 bits, and of up to 8.
  void read(std::span<uint32_t> out);
  void read(std::span<uint8_t> out);

  void skip(int64_t count);
  /// Skips them only if they are all in one run of this value.
  bool skip_run_of(uint32_t value, int64_t count);

 private:
  template <typename Number>
  void read_numbers(std::span<Number> out);
  template <typename Number>
  void unpack(std::span<Number> out);
  uint32_t packed_at(int64_t index) const;
  uint8_t next_byte();
  void start_run();

  const uint8_t* next_run_ = nullptr;
  const uint8_t* end_ = nullptr;
  int width_ = 0;

  int64_t run_length_ = 0;
  int64_t run_position_ = 0;
  /// Null if the run repeats one value.
  const uint8_t* packed_ = nullptr;
  uint32_t repeated_ = 0;
};

}  // namespace bergy::data
