// Iceberg's transforms as SQL functions, under the names that Spark has for them in `system`.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// Adds `bucket`, `truncate`, `years`, `months`, `days`, `hours` and `iceberg_version`. They lie in DuckDB's
/// own catalog, which happens to be called `system`.
void register_transform_functions(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
