// Rules out row groups by their statistics and bloom filters, and sums up a footer's statistics.
#pragma once

#include "data/read/file_reader.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

/// False only if no row can match. The filter's fields have been selected in `root`.
bool row_group_may_match(const ParquetSource& source, const FileColumn& root, int row_group,
                         const Filter& filter, std::span<const VariantPart> parts = {});

/// True only if every row does.
bool row_group_matches_whole(const ParquetSource& source, const FileColumn& root, int row_group,
                             const Filter& filter);

/// What the footer says of the schema's plain fields, which have been selected in `root`.
FileStats footer_stats(const ParquetFooter& footer, const FileColumn& root, const Schema& schema);

}  // namespace bergy::data
