#pragma once

#include <duckdb/main/config.hpp>

namespace bergy::sql {

/// Makes a statement fail where DuckDB would silently give a string literal, or a parameter, another value:
/// by rounding it to the type of a column that it is compared with, or by reading `02-03-26` as the year 2.
void add_literal_checks(duckdb::DBConfig& config);

}  // namespace bergy::sql
