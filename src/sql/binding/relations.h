#pragma once

#include <duckdb.hpp>

#include "sql/workspace.h"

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

/// `query` is in DuckDB's dialect. Its unqualified names are looked up in `schema`.
duckdb::unique_ptr<duckdb::CatalogEntry> make_view_entry(duckdb::SchemaCatalogEntry& schema,
                                                         const std::string& name, const ViewDefinition& view,
                                                         const std::string& query);

/// Adds `iceberg_changes` and `iceberg_appends`. The workspace must outlive the database.
void register_history_functions(duckdb::DatabaseInstance& database, Workspace& workspace);

}  // namespace bergy::sql
