// Converts the library's Arrow batches into DuckDB's vectors.
#pragma once

#include <arrow/record_batch.h>
#include <duckdb/common/types/data_chunk.hpp>

#include <memory>
#include <vector>

#include "bergy/types.h"

namespace bergy::sql {

/// Cuts a stream of canonical batches into DuckDB's chunks.
class ChunkReader {
 public:
  /// `fields` are those of the batches.
  ChunkReader(std::shared_ptr<arrow::RecordBatchReader> batches, std::vector<Field> fields);

  /// Fills a chunk that has just been reset; false at the end. `columns` gives the batch's column for each
  /// of the chunk's, or -1 to leave one alone.
  bool next(const std::vector<int>& columns, duckdb::DataChunk& chunk);

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::vector<Field> fields_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t offset_ = 0;
};

}  // namespace bergy::sql
