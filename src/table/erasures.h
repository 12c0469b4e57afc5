// The table properties that record each erasure.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/text.h"
#include "bergy/snapshot.h"

namespace bergy::table {

/// The erasure's time in milliseconds follows.
inline constexpr std::string_view kErasurePrefix = "bergy.erasure.";

/// 0 if there has been none.
inline int64_t last_erasure_ms(const Properties& properties) {
  int64_t last = 0;
  for (const auto& [name, value] : properties) {
    if (name.starts_with(kErasurePrefix))
      last = std::max(last, parse_integer(name.substr(kErasurePrefix.size())).value_or(0));
  }
  return last;
}

}  // namespace bergy::table
