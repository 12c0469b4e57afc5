// Hashes bytes to 128 bits, which can stand in for them.
#pragma once

#include <cstdint>
#include <string_view>

namespace bergy {

/// A hash so wide that different bytes do not meet by chance, even by the billion.
struct Fingerprint {
  uint64_t high = 0;
  uint64_t low = 0;

  bool operator==(const Fingerprint&) const = default;
};

/// XXH3-128, which must stay: the folders of a table's copy are named by it.
Fingerprint fingerprint(std::string_view bytes);

}  // namespace bergy
