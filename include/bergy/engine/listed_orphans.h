// Removes a table's orphan files, but only those on a list that the caller has made.
#pragma once

#include <string>
#include <vector>

#include "bergy/maintenance.h"
#include "bergy/storage/file_io.h"

namespace bergy {

/// As Maintenance::remove_orphan_files, for the files that are among `candidates` and are old enough by their
/// `modified_ms` too. The folder is still listed, since only that shows the files of other tables in it.
std::vector<std::string> remove_listed_orphans(Table& table, const OrphanOptions& options,
                                               const std::vector<ListedFile>& candidates,
                                               const Resources& resources = {});

}  // namespace bergy
