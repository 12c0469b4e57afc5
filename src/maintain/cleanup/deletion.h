#pragma once

#include <string_view>
#include <vector>
#include "catalog/own_folders.h"
#include "maintain/inventory.h"

namespace bergy::maintain {

/// Gives where it may. Throws InvalidInputError under `gc.enabled=false`, for a copy that still names the
/// original's files, or as OwnFolders does.
catalog::OwnFolders require_may_delete(const Job& job, const table::TableState& table, std::string_view work);
void delete_files(const Job& job, const table::TableState& table, std::vector<NamedFile> files);

}  // namespace bergy::maintain
