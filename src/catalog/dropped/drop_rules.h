// The catalog properties that say how tables are dropped.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/properties.h"

namespace bergy::catalog {

struct DropRules {
  /// Throws InvalidInputError for a bad value.
  static DropRules from(const Properties& properties) {
    constexpr int64_t kCenturyMs = 36'525 * int64_t{86'400'000};
    return {std::min(integer_property(properties, "bergy.undrop.retention-ms", DropRules().retention_ms),
                     kCenturyMs),
            bool_property(properties, "bergy.drop-unreachable", false)};
  }

  /// How long a dropped table can be brought back, where the catalog can do that.
  int64_t retention_ms = 7 * int64_t{86'400'000};
  /// Whether to drop a table whose storage does not answer, so that no one can tell if it is protected.
  bool drops_unreachable = false;
};

}  // namespace bergy::catalog
