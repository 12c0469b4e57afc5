// Tells the files that a table's writers made from those that a person or another program put beside them.
// Iceberg records no author, but its writers give their files names that nothing else does.
#pragma once

#include <string_view>

#include "base/files/location.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::catalog {

/// Whether `add_files` or a migration, by any engine, has given it files that it did not write.
bool has_imported_files(const TableMetadata& table);

/// For a file that the table's metadata names.
bool was_written_for(const TableMetadata& table, std::string_view location);

/// For a file that a listing found in `folder`: whether it has the place and the name that a writer would
/// give it. `metadata_folder` and `data_folder` are where writers put each kind.
bool looks_written(const Location& folder, std::string_view name, const Location& metadata_folder,
                   const Location& data_folder);

}  // namespace bergy::catalog
