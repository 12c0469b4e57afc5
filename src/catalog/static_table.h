// Opens a table for reading from its folder or metadata file, with no catalog.
#pragma once

#include <string>

#include "bergy/engine/table_state.h"

namespace bergy::catalog {

/// Reads a table with no catalog, from its metadata file or its folder.
/// With `allow_moved_paths`, the state's FileIO looks for files where the table is now, not where it was
/// written; paths in metadata keep their recorded spelling.
/// Throws NotFoundError, or InvalidInputError listing the candidates if several may be the newest.
TableState load_static_table(const std::string& location, bool allow_moved_paths = false,
                             std::shared_ptr<FileIO> io = local_file_io());

}  // namespace bergy::catalog
