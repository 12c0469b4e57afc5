// Copies the live rows of some files into new ones, keeping their row lineage.
#pragma once

#include <functional>

#include "bergy/data_file.h"
#include "bergy/spec/filter.h"
#include "data/write/keys.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The table with other metadata, such as another schema, to read or write with. It is never committed.
TableState altered(TableState table, const std::function<void(TableMetadata&)>& change);

/// Writes the tasks' live rows that pass `keep` to new files, with their lineage, in the table's current
/// schema and layout. The files are the caller's.
std::vector<DataFile> rewrite_rows(const Job& job, const TableState& table, std::vector<ScanTask> tasks,
                                   const Filter& keep = {}, const data::KeyMaker& keys = {});

/// The same in any of the table's schemas, such as a tag's, whose columns may have been dropped since.
std::vector<DataFile> rewrite_in_schema(const Job& job, const TableState& table, int32_t schema_id,
                                        std::vector<ScanTask> tasks, const Filter& keep = {});

}  // namespace bergy::maintain
