// Deletes the metadata files that have dropped out of a table's metadata log.
#pragma once

#include <vector>

#include "maintain/job.h"

namespace bergy::maintain {

/// The table's metadata files that have left its log, whatever their age: those that it would have deleted as
/// it committed, had it had `write.metadata.delete-after-commit.enabled`. None if that is set to false.
/// Deletes them unless it is a dry run, and writes nothing.
std::vector<ListedFile> remove_old_metadata(const Job& job, bool is_dry_run);

}  // namespace bergy::maintain
