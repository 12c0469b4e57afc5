#pragma once

#include <parquet/column_reader.h>

#include <cstdint>
#include <memory>

#include "data/arrow_types.h"

namespace bergy::data {

/// Decodes a top-level string or binary column of one row group. Arrow's reader, which appends the values to
/// a builder one by one, takes three times as long.
class ParquetStrings {
 public:
  ParquetStrings(const std::shared_ptr<parquet::ColumnReader>& column, std::shared_ptr<arrow::DataType> type);

  /// Fewer rows if the column ends, or they are very long. Throws CorruptFileError.
  ArrayPtr read(int64_t rows);

 private:
  std::shared_ptr<parquet::ByteArrayReader> column_;
  std::shared_ptr<arrow::DataType> type_;
  int64_t last_bytes_ = 0;
};

}  // namespace bergy::data
