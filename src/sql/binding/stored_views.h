// Lets DuckDB query the views that an Iceberg catalog stores.
#pragma once

#include <duckdb.hpp>

#include "sql/dialect/translate.h"
#include "sql/session/workspace.h"

namespace bergy::sql {

/// Its query is a call of the function below, which binds the view's own query anew for each use.
duckdb::unique_ptr<duckdb::CatalogEntry> make_view_entry(duckdb::SchemaCatalogEntry& schema,
                                                         const Identifier& name, const ViewDefinition& view);
void register_view_function(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
