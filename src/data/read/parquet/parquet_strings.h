// Builds Arrow arrays straight from Parquet's string values, which is faster than Arrow's reader.
#pragma once

#include <parquet/column_reader.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bergy/arrow/types.h"

namespace bergy::data {

/// Decodes a top-level string or binary column of one row group. Arrow's reader is slower, since it appends
/// the values to a builder one by one.
class ParquetStrings {
 public:
  ParquetStrings(const std::shared_ptr<parquet::ColumnReader>& column, std::shared_ptr<arrow::DataType> type);

  /// Fewer rows if the column ends, or they are very long. Throws CorruptFileError.
  ArrayPtr read(int64_t rows);

 private:
  /// False at the end of the column.
  bool decode(int64_t most_rows);

  std::shared_ptr<parquet::ByteArrayReader> column_;
  std::shared_ptr<arrow::DataType> type_;
  int64_t last_bytes_ = 0;
  /// Rows that are decoded and not yet given: each has the next value, unless its level is 0.
  std::span<const int16_t> levels_;
  std::span<const parquet::ByteArray> values_;
  std::vector<int16_t> level_buffer_;
  std::vector<parquet::ByteArray> value_buffer_;
};

}  // namespace bergy::data
