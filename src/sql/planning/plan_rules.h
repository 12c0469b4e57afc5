// Adds the rules that use what a table's manifests know to DuckDB's optimiser.
#pragma once

#include <duckdb/main/config.hpp>

namespace bergy::sql {

/// Totals come from the manifests as far as they can, and a scan is told of the ORDER BY ... LIMIT above it.
void add_plan_rules(duckdb::DBConfig& config);

}  // namespace bergy::sql
