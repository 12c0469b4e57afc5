// Gives the present time in milliseconds, as metadata records it.
#pragma once

#include <chrono>
#include <cstdint>

namespace bergy {

/// Since 1970.
inline int64_t now_ms() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace bergy
