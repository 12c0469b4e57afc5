// Copies a table with its history to another place, or adapts its paths to one.
#pragma once

#include "bergy/tools/copy.h"
#include "maintain/job.h"

namespace bergy::maintain {

CopyResult copy_table(const Job& source, const Job& target, const std::string& location);
bool relocate(const Job& job);
/// All the tables and views of the job's catalog.
int64_t relocate_catalog(const Job& job);
TablePathResult rewrite_table_path(const Job& job, const TablePathOptions& options);

/// Whether `copy_table` made it, and nothing else has committed to it since.
bool is_unchanged_copy(const TableMetadata& table);

}  // namespace bergy::maintain
