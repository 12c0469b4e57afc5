// Copies a table with its history to another place, or adapts its paths to one.
#pragma once

#include "maintain/job.h"

namespace bergy::maintain {

struct CopyResult {
  int64_t snapshots = 0;
  int64_t files = 0;
  int64_t bytes = 0;
};

/// Copies the job's table, with its history, or brings an earlier copy up to date. The result counts what was
/// new. `location` is for a new copy, and may be empty. Throws InvalidInputError if the target is anything
/// but an unchanged copy of this table.
CopyResult copy_table(const Job& source, const Job& target, const std::string& location);

/// Makes a table whose folder was moved or copied name its own files. False if it did already.
bool relocate(const Job& job);

TablePathResult rewrite_table_path(const Job& job, const TablePathOptions& options);

}  // namespace bergy::maintain
