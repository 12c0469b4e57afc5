// Catches counts in a manifest that no real file could have, and sums that overflow.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/formatted.h"
#include "bergy/data_file.h"
#include "bergy/error.h"

namespace bergy {

/// More rows or bytes than a file can have, and few enough to be added up.
inline constexpr int64_t kLargestCount = int64_t{1} << 48;

/// Names a number of the file that no real file has, if there is one.
inline std::optional<std::string> impossible_count(const DataFile& file) {
  const auto is_beyond = [](int64_t count) { return count > kLargestCount || count < -kLargestCount; };
  if (is_beyond(file.record_count)) return formatted("a record_count of {}", file.record_count);
  if (is_beyond(file.file_size_in_bytes))
    return formatted("a file_size_in_bytes of {}", file.file_size_in_bytes);
  if (const int64_t size = file.content_size_in_bytes.value_or(0); is_beyond(size))
    return formatted("a content_size_in_bytes of {}", size);
  if (const int64_t id = file.first_row_id.value_or(0);
      id > std::numeric_limits<int64_t>::max() - kLargestCount)
    return formatted("a first_row_id of {}", id);
  return std::nullopt;
}

/// For numbers that were read from files. `what` is their name, in the plural.
inline int64_t checked_sum(int64_t left, int64_t right, std::string_view what) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw CorruptFileError(formatted("{} overflow", what));
  return sum;
}

}  // namespace bergy
