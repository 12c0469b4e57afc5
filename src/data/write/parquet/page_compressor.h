// Compresses the pages of one Parquet column, with less effort while that gains little.
#pragma once

#include <arrow/util/type_fwd.h>

#include <optional>
#include <string_view>

#include "data/arrow/growing_buffer.h"

namespace bergy::data {

struct Compression {
  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  /// Absent if the codec has none, or if it is left to bergy.
  std::optional<int> level;
};

class PageCompressor {
 public:
  explicit PageCompressor(Compression compression) : compression_(compression) {}

  void append(std::string_view page, GrowingBuffer& out);

 private:
  void append_zstd(std::string_view page, GrowingBuffer& out);

  Compression compression_;
  int quick_pages_left_ = 0;
};

}  // namespace bergy::data
