// Casts between floats and decimals by their digits, as the library's writers do.
#pragma once

#include <duckdb.hpp>

#include <optional>

#include "bergy/value.h"

namespace bergy::sql {

inline constexpr int kDigitsOfWidestDecimal = 38;

/// The decimal that a float or a double prints as, rounded half away from zero. Nothing if it does not fit.
template <typename Float>
std::optional<Int128> unscaled_of(Float number, int precision, int scale);

/// The float or double that is nearest to a decimal.
template <typename Float>
Float nearest_to(Int128 unscaled, int scale);

/// Whether such a cast may give another value than DuckDB's own, which computes in doubles.
bool is_cast_by_digits(const duckdb::LogicalType& source, const duckdb::LogicalType& target);

/// A float becomes the decimal that it prints as, rounded half away from zero, where DuckDB would make
/// 3326.949999999999737856 of 3326.95. A decimal becomes the nearest float.
void add_number_casts(duckdb::DBConfig& config);

}  // namespace bergy::sql
