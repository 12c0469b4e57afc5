// Files that are named one by one, so that no folder says which partition they are in.
#pragma once

#include <string>
#include <vector>

#include "maintain/hive/layout.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// Throws for a file that is missing, or named twice.
HiveSource source_of_files(const Job& job, const TableState& table,
                           const std::vector<std::string>& locations);

/// As `describe_files`, with each file's partition found from its bounds or its rows.
/// Throws InvalidInputError, naming the file, unless all its rows are in one.
std::vector<DataFile> describe_listed_files(const Job& job, const TableState& table,
                                            const HiveSource& source);

}  // namespace bergy::maintain
