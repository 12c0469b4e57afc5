// Picks the files of a synced table that are worth rewriting now.
#pragma once

#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::syncing {

/// `tasks` are all of the current snapshot's, and those that are picked keep their order.
///
/// Small files are merged only where each row ends in a file of twice its own file's size, so a row is
/// rewritten a few times in all, and a partition has a few files for each doubling. The next commit waits for
/// the rewrite, so much work is spread over several calls.
std::vector<ScanTask> files_to_compact(const TableMetadata& table, const std::vector<ScanTask>& tasks);

}  // namespace bergy::syncing
