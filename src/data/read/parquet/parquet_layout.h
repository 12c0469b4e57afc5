// Describes a Parquet file's row groups and fields, so that DuckDB's reader can be given it.
#pragma once

#include <cstdint>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/filter.h"
#include "data/read/scan_context.h"

namespace bergy::data {

struct RowGroup {
  int64_t first_row = 0;
  int64_t row_count = 0;
  /// Where it starts in the file, as FileRange means it.
  int64_t offset = 0;
  /// By its statistics and bloom filters.
  bool may_match = true;
  /// Where each top-level column lies. Only for a remote file.
  std::vector<ByteRange> columns;
};

/// What a reader other than ours needs to know of a Parquet file.
struct ParquetLayout {
  std::vector<RowGroup> row_groups;
  /// False if a field lacks its id, or the file has INT96 timestamps or lists in a form older than the
  /// standard three levels, or a codec that few readers have.
  bool is_plain = true;
  /// Of the file's fields at every depth, sorted.
  std::vector<int32_t> field_ids;
};

/// Reads the footer. Throws CorruptFileError, with the path, also if rows that were recorded are missing.
ParquetLayout read_parquet_layout(const ScanContext& context, const DataFile& file, const Filter& filter);

}  // namespace bergy::data
