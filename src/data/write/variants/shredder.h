// Takes variants apart into the columns of a layout.
#pragma once

#include <map>
#include <string>

#include "bergy/arrow/types.h"
#include "data/write/extremes.h"
#include "data/write/variants/layout.h"

namespace bergy::data {

/// Of one shredded field of a variant.
struct FieldExtremes {
  variant::Primitive type = variant::Primitive::kNull;
  Extremes extremes;
  /// Whether the extremes leave out values, so that the field may have no bounds.
  bool are_partial = false;
};

/// By normalized path. Fields inside arrays have none.
using VariantExtremes = std::map<std::string, FieldExtremes>;

void add_extremes(VariantExtremes& all, const VariantExtremes& more);

struct ShreddedVariants {
  /// A struct of `metadata`, `value` and `typed_value`, as Parquet's VariantShredding.md has it. Primitives
  /// are canonical arrays of `variant::type_of`.
  ArrayPtr groups;
  VariantExtremes extremes;
};

/// `variants` is canonical. Throws InvalidInputError for an object that has a shredded key twice.
ShreddedVariants shred(const arrow::StructArray& variants, const VariantLayout& layout);

}  // namespace bergy::data
