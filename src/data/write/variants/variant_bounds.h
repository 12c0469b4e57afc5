// Gives the bounds that a manifest records for the fields of a shredded variant.
#pragma once

#include <optional>
#include <string>

#include "data/write/metrics.h"

namespace bergy::data {

struct VariantBounds {
  std::string lower;
  std::string upper;
};

/// Nothing unless the field is a shredded variant. That has bounds in every mode, even if they name no field:
/// Spark takes a file without them for unshredded, unless the table's property says otherwise.
std::optional<VariantBounds> variant_bounds(const EncodedColumns& encoded, int32_t field_id,
                                            const MetricsMode& mode);

}  // namespace bergy::data
