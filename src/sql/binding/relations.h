// Gives DuckDB what a name stands for: a table at some snapshot, a metadata table, or its changes.
#pragma once

#include <duckdb.hpp>

#include "sql/session/workspace.h"

namespace duckdb {
class BoundAtClause;
}

namespace bergy::sql {

/// What a query reads under this path: the table, one of its snapshots, or a table about it.
/// `at` is the time travel clause, if there is one.
duckdb::unique_ptr<duckdb::CatalogEntry> make_table_entry(duckdb::ClientContext& context,
                                                          Workspace& workspace,
                                                          duckdb::SchemaCatalogEntry& schema,
                                                          const TablePath& path,
                                                          const duckdb::BoundAtClause* at);

/// Adds `iceberg_changes` and `iceberg_appends`.
void register_history_functions(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
