// Lets DuckDB's `query` and `query_table` take the names that bergy's statements do.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// Call it once, when the database has its extensions.
void patch_query_functions(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
