// Divides decimals without a double, which is what DuckDB's `/` gives.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// Adds `decimal_divide(a, b)` and `decimal_floor_divide(a, b)`. See "Numbers" in docs/values.md.
void register_decimal_division(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
