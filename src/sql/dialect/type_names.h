// Reads and prints the names that SQL has for Iceberg's types.
#pragma once

#include <string>

#include "bergy/types.h"
#include "sql/dialect/tokens.h"

namespace bergy::sql {

/// A type in Spark's, DuckDB's or the specification's spelling. Field ids are left 0.
Type read_type(Cursor& cursor);

/// Spark's spelling where Spark has the type, such as `array<bigint>`. `read_type` takes it back.
std::string type_name(const Type& type, Dialect dialect = Dialect::kBergy);
/// What DuckDB's parser takes.
std::string duckdb_type_name(const Type& type);

}  // namespace bergy::sql
