// Shows Iceberg's namespaces, tables and views to DuckDB as one of its own catalogs.
#pragma once

#include <duckdb.hpp>

#include <string>

#include "sql/dialect/tokens.h"
#include "sql/session/workspace.h"

namespace bergy::sql {

/// Attaches the workspace, which must outlive the database, under the name kCatalogAlias. DuckDB only reads
/// through it: statements that write are planned as queries, whose rows go to the library.
void attach_workspace(duckdb::Connection& connection, Workspace& workspace);

/// DuckDB's names have three parts, so all that comes before a table's last part is one schema name.
std::string schema_name(const Name& parts);

}  // namespace bergy::sql
