// What the decoders of fixed and of variable values share: chiefly a page's dictionary indices.
#pragma once

#include <parquet/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "base/vectorized.h"
#include "bergy/error.h"
#include "data/arrow/growing_buffer.h"
#include "data/read/parquet/pages/hybrid_decoder.h"

namespace bergy::data {

/// How many values are decoded at a time on the stack.
inline constexpr int64_t kValuesAtOnce = 1024;

[[noreturn]] inline void throw_values_missing() {
  throw CorruptFileError("a page has fewer values than its levels say");
}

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
