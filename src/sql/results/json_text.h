// Spells DuckDB's strings and other single values as valid JSON.
#pragma once

#include <duckdb.hpp>

#include <string>
#include <string_view>

namespace bergy::sql {

std::string json_string(std::string_view text);
/// From the value's text. NaN and the infinities, which JSON lacks, become strings.
std::string json_scalar(std::string text, const duckdb::LogicalType& type);

}  // namespace bergy::sql
