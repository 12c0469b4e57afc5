// Spells DuckDB's single values as valid JSON.
#pragma once

#include <duckdb.hpp>

#include <string>

#include "base/json.h"

namespace bergy::sql {

/// From the value's text. NaN and the infinities, which JSON lacks, become strings.
std::string json_scalar(std::string text, const duckdb::LogicalType& type);

}  // namespace bergy::sql
