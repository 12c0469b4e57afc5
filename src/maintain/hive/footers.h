#pragma once

#include "bergy/data_file.h"
#include "maintain/hive/layout.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The columns of all the files, matched by name, with no ids. Throws InvalidInputError if two disagree on a
/// type.
std::vector<Field> infer_columns(const Job& job, storage::FileIO& io, const HiveSource& source);

/// Reads each footer, and gives the files as the table's manifests will list them. The table needs its name
/// mapping. Throws, naming the file, for one that the table would read wrongly.
std::vector<DataFile> describe_files(const Job& job, const table::TableState& table,
                                     const HiveSource& source);

}  // namespace bergy::maintain
