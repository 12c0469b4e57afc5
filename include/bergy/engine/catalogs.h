// Opens catalogs and tables on the caller's own storage, and gives a catalog's storage to an engine.
#pragma once

#include <memory>
#include <string>

#include "bergy/catalog.h"
#include "bergy/engine/table_state.h"

namespace bergy {

/// As open_catalog, but every file of its tables and views goes through `io`, which the catalog and its
/// tables keep. A REST catalog's vended credentials are then not asked for. SQLite opens its own file.
Catalog open_catalog(const CatalogOptions& options, std::shared_ptr<FileIO> io);

/// As load_static_table, through `io`.
Table load_static_table(const std::string& location, std::shared_ptr<FileIO> io, bool allow_moved_paths);

/// For files that belong to none of its tables. A table's own is in its TableState.
std::shared_ptr<FileIO> file_io_of(const Catalog& catalog);

/// The version of a table that a worker was sent as `to_json(*state.metadata)`, with storage to read and
/// write its files. Only a REST catalog is asked, for its credentials, so a worker needs no way to the
/// database of any other. Throws CorruptFileError if the text is no table's metadata.
TableState state_for_worker(const Catalog& catalog, const Identifier& name, std::string metadata_json);

}  // namespace bergy
