#pragma once

#include <string>
#include <vector>

#include "table/table_state.h"

namespace bergy::catalog {

/// The files that the table's metadata names and that lie in its own locations. Under `gc.enabled=false`,
/// data and delete files are left out. Throws if any of the metadata cannot be read.
std::vector<std::string> files_to_purge(const table::TableState& table);

/// Whether it lies in one of the table's folders. Other files are borrowed, and never deleted.
bool is_own_file(const format::TableMetadata& metadata, const std::string& location);

/// False for a copy of a table whose metadata still names the files of the original.
bool lies_at_its_location(const table::TableState& table);

}  // namespace bergy::catalog
