// Reads the columns of one Parquet row group in step, strings by our decoder and the rest by Arrow's.
#pragma once

#include <parquet/arrow/reader.h>

#include <memory>
#include <utility>
#include <vector>

#include "bergy/arrow/status.h"
#include "data/read/parquet/parquet_strings.h"

namespace bergy::data {

/// Arrow calls bytes that it cannot decode an I/O error. True failures of storage carry their own type.
void check_decoded(const arrow::Status& status);

template <typename T>
T decoded(arrow::Result<T> result) {
  check_decoded(result.status());
  return std::move(result).ValueUnsafe();
}

/// Decodes the chosen leaves of one row group, batch by batch.
class RowGroupColumns {
 public:
  RowGroupColumns(parquet::arrow::FileReader& reader, int index, const std::vector<int>& leaves,
                  int64_t batch_rows, bool uses_threads);

  /// At least one row of each column, and no more than are left.
  std::vector<ArrayPtr> next(int64_t rows_left);

 private:
  /// Columns that Arrow decodes together.
  struct Others {
    std::vector<size_t> positions;
    std::vector<int> leaves;
    std::unique_ptr<arrow::RecordBatchReader> batches;
  };

  void fill_others(const Others& others);

  int index_;
  int64_t batch_rows_;
  bool uses_threads_;
  /// By column, the rows that are decoded and not yet given. Long strings come in shorter batches.
  std::vector<ArrayPtr> waiting_;
  std::vector<std::pair<size_t, ParquetStrings>> strings_;
  /// One for each column, if they are decoded side by side; Arrow would use threads of its own.
  std::vector<Others> others_;
};

}  // namespace bergy::data
