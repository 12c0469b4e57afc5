// Keeps `COPY ... TO` and the like from overwriting the files of a table or a catalog.
#pragma once

#include <duckdb.hpp>

#include "bergy/catalog.h"

namespace bergy::sql {

/// DuckDB's usual file system, except that it refuses to write or remove the files of catalogs and tables.
duckdb::unique_ptr<duckdb::FileSystem> make_guarded_file_system();

/// Lets it know the files that this catalog's tables have imported, too.
void guard_imported_files(duckdb::ClientContext& context, const Catalog& catalog);

}  // namespace bergy::sql
