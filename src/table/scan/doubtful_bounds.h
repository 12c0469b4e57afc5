// Drops the bounds in a manifest that may have been copied from a faulty Parquet footer.
#pragma once

#include <set>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// Old Parquet writers ordered decimals wrongly, and bergy 0.1.0 copied their bounds into the manifests when
/// it imported such files. Only a table with a name mapping can have imported any.
std::set<int32_t> fields_with_doubtful_bounds(const TableMetadata& metadata);

/// An imported file has no sort order id. bergy's other files have one.
void drop_bounds_if_imported(DataFile& file, const std::set<int32_t>& ids);

}  // namespace bergy::table
