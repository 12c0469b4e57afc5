#pragma once

#include <string>
#include <vector>

#include "table/catalog.h"

namespace bergy::catalog {

/// The files that the table's metadata names and that lie in its OwnFolders. Under `gc.enabled=false`,
/// data and delete files are left out. Throws if any of the metadata cannot be read.
std::vector<std::string> files_to_purge(const table::TableState& table,
                                        const table::Surroundings& surroundings);

}  // namespace bergy::catalog
