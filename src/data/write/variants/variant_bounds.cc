#include "data/write/variants/variant_bounds.h"

#include "bergy/spec/values.h"
#include "bergy/spec/variant_fields.h"

namespace bergy::data {

std::optional<VariantBounds> variant_bounds(const EncodedColumns& encoded, int32_t field_id,
                                            const MetricsMode& mode) {
  const auto column = encoded.find(field_id);
  if (column == encoded.end()) return std::nullopt;
  const std::optional<VariantExtremes>& fields = column->second.shredded;
  if (!fields) return std::nullopt;
  std::map<std::string, variant::Scalar> lower_bounds;
  std::map<std::string, variant::Scalar> upper_bounds;
  for (const auto& [path, field] : *fields) {
    auto [lower, upper, nans] = field.extremes;
    // Nothing counts a field's NaNs, and Java would take the bounds of UUIDs in another order.
    if (!mode.bounds || field.are_partial || lower.is_null() || nans > 0 ||
        field.type == variant::Primitive::kUuid)
      continue;
    if (mode.truncate_to && lower.is_bytes()) {
      const Type type = variant::type_of(field.type, 0);
      lower = truncate_lower_bound(lower, type, *mode.truncate_to);
      upper = truncate_upper_bound(upper, type, *mode.truncate_to);
    }
    lower_bounds[path] = {field.type, std::move(lower)};
    if (!upper.is_null()) upper_bounds[path] = {field.type, std::move(upper)};
  }
  return VariantBounds{variant::encode_bounds(lower_bounds), variant::encode_bounds(upper_bounds)};
}

}  // namespace bergy::data
