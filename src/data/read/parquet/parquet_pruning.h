// Rules out row groups by their statistics and bloom filters, and sums up a footer's statistics.
#pragma once

#include <vector>

#include "bergy/engine/parquet_files.h"
#include "data/read/file_reader.h"

namespace parquet::arrow {
class FileReader;
}

namespace bergy::data {

/// The file's row groups, judged by the filter, whose fields have been selected in `root`.
/// Those outside `range` are not judged, and do not match.
std::vector<RowGroup> judge_row_groups(const parquet::arrow::FileReader& reader, const FileColumn& root,
                                       const Filter& filter, FileRange range);

/// What the footer says of the schema's plain fields, which have been selected in `root`.
FileStats footer_stats(const parquet::arrow::FileReader& reader, const FileColumn& root,
                       const Schema& schema);

}  // namespace bergy::data
