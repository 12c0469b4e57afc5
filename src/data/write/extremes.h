// Finds the least and the greatest of values, for Parquet's statistics and a manifest's bounds.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::data {

/// NaNs are counted and left out. -0.0 comes before 0.0.
struct Extremes {
  /// NULL if there is no other value.
  Value lower;
  Value upper;
  int64_t nans = 0;

  void add(const Extremes& other);
};

/// Of a canonical array of a primitive type.
Extremes find_extremes(const arrow::Array& values, const Type& type);

/// Of a piece, as for_each_piece gives it.
template <typename Element>
Extremes extremes_of(std::span<const Element> piece, const Type& type);

}  // namespace bergy::data
