// Lets DuckDB's `query` and `query_table` take the names that bergy's statements do.
#pragma once

#include <duckdb.hpp>

#include "sql/dialect/translate.h"
#include "sql/session/workspace.h"

namespace bergy::sql {

/// Call it once, when the database has its extensions.
void patch_query_functions(duckdb::DatabaseInstance& database);

/// Says how those functions find tables on this connection. `workspace` must outlive it.
void resolve_names_in_text(duckdb::ClientContext& context, Workspace& workspace, TableNamer name_table);

}  // namespace bergy::sql
