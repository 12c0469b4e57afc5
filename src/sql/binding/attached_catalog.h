// Shows Iceberg's namespaces, tables and views to DuckDB as one of its own catalogs.
#pragma once

#include <duckdb.hpp>

#include <string>

#include "sql/dialect/tokens.h"
#include "sql/session/workspace.h"

namespace bergy::sql {

/// Attaches the catalog kCatalogAlias, in which each session finds its own workspace. DuckDB only reads
/// through it: statements that write are planned as queries, whose rows go to the library.
void attach_workspaces(duckdb::DatabaseInstance& database);

/// DuckDB's names have three parts, so all that comes before a table's last part is one schema name.
std::string schema_name(const Name& parts);

}  // namespace bergy::sql
