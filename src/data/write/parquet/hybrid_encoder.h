// Encodes Parquet's hybrid of repeated and bit-packed numbers, in which levels and dictionary indices are
// stored.
#pragma once

#include <cstdint>
#include <span>

#include "data/arrow/growing_buffer.h"

namespace bergy::data {

// Parquet's library keeps its own encoder private. Each number has `width` bits, from 1 to 32.
void append_hybrid(std::span<const uint16_t> numbers, int width, GrowingBuffer& out);
void append_hybrid(std::span<const uint32_t> numbers, int width, GrowingBuffer& out);

/// Only packed, with no header, and filled up to a multiple of 8 numbers.
void append_packed(std::span<const uint32_t> numbers, int width, GrowingBuffer& out);

}  // namespace bergy::data
