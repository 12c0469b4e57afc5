// Chooses which fields of a variant get Parquet columns of their own, and of which types.
#pragma once

#include <arrow/array.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/spec/variant.h"

namespace bergy::data {

/// What a value must be to lie in a `typed_value`. Any other lies in the `value` beside it.
struct VariantLayout {
  /// In the object that holds it.
  std::string key;
  variant::Node::Kind kind = variant::Node::Kind::kPrimitive;
  /// Both booleans are kTrue. With kNull, a primitive is not shredded at all.
  variant::Primitive type = variant::Primitive::kNull;
  int scale = 0;
  /// An object's members in the order of their keys, or an array's element.
  std::vector<VariantLayout> parts;

  bool is_shredded() const { return !parts.empty() || type != variant::Primitive::kNull; }
};

/// By the id of a top-level column. All are shredded.
using VariantLayouts = std::map<int32_t, VariantLayout>;

/// The type and scale of the one column that would give a primitive back just as it is; kNull if none would.
std::pair<variant::Primitive, int> column_for(const variant::Node& primitive);

/// From up to `most_rows` of a canonical array, spread over all of it. Each common field gets the type that
/// it has most often.
VariantLayout infer_layout(const arrow::StructArray& variants, int64_t most_rows);

}  // namespace bergy::data
