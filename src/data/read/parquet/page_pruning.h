// Rules out pages of a Parquet row group by their index.
#pragma once

#include <vector>

#include "data/read/file_reader.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

/// The rows that may match, in order, counted from the start of the row group. The filter's fields have been
/// selected in `root`.
std::vector<RowRange> rows_of_matching_pages(const ParquetSource& source, const FileColumn& root,
                                             int row_group, const Filter& filter,
                                             std::span<const VariantPart> parts);

}  // namespace bergy::data
