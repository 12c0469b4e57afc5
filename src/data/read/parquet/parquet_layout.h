// Matches a scan's columns with those of a Parquet file, for a reader other than the library's.
#pragma once

#include "bergy/engine/parquet_files.h"
#include "data/read/columns/column_selection.h"

namespace bergy::data {

/// For a plain file, whose columns lie below `root`.
ColumnSource source_of(const Field& column, const FileColumn& root, const Constants& constants);

}  // namespace bergy::data
