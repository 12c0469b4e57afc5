// How large the parts of a file may be. Some follow the memory limit, so that raising it lifts them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::ingest {

inline constexpr size_t kMostColumns = 100'000;
inline constexpr size_t kMostSheetBytes = size_t{4000} << 20;
inline constexpr size_t kMostBadRows = 1000;

inline void require_few_columns(size_t count) {
  if (count > kMostColumns)
    throw InvalidInputError(formatted("the input has more than {} columns", kMostColumns));
}

struct Limits {
  explicit Limits(int64_t memory_limit) : memory(memory_limit > 0 ? memory_limit : size_t{1} << 30) {}

  size_t memory;
  size_t row_bytes = std::clamp(memory / 8, size_t{8} << 20, size_t{1} << 30);
  size_t json_values = std::max(memory / 512, 2 * kMostColumns);
  /// Of the parts of a workbook that stay in memory, such as its shared strings.
  size_t workbook_bytes = memory / 2;
};

}  // namespace bergy::ingest
