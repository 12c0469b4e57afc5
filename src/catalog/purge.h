#pragma once

#include <string>
#include <vector>

#include "table/table_state.h"

namespace bergy::catalog {

/// The files that the table's metadata names and that lie in its OwnFolders. Under `gc.enabled=false`,
/// data and delete files are left out. Throws if any of the metadata cannot be read.
std::vector<std::string> files_to_purge(const table::TableState& table,
                                        const std::vector<std::string>& trusted_folders);

}  // namespace bergy::catalog
