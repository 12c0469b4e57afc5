// Words a count with its noun for messages, such as `12,000 rows`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/formatted.h"

namespace bergy {

/// Such as `1 row` or `12,000 rows`.
inline std::string count_of(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (size_t group = digits.size(); group > (count < 0 ? 4U : 3U); group -= 3) digits.insert(group - 3, ",");
  return formatted("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace bergy
