// Converts the library's Arrow batches into DuckDB's vectors.
#pragma once

#include <arrow/record_batch.h>
#include <duckdb/common/types/data_chunk.hpp>

#include <memory>
#include <vector>

#include "bergy/arrow/reading.h"
#include "bergy/types.h"

namespace bergy::sql {

/// Cuts a stream of batches into DuckDB's chunks. A chunk may refer to its batch, and lasts until the next.
class ChunkReader {
 public:
  /// `fields` are those of the batches.
  ChunkReader(data::CompactBatches batches, std::vector<Field> fields);
  ChunkReader(std::shared_ptr<arrow::RecordBatchReader> canonical_batches, std::vector<Field> fields);

  /// Fills a chunk that has just been reset; false at the end. `columns` gives the batch's column for each
  /// of the chunk's, or -1 to leave one alone.
  bool next(const std::vector<int>& columns, duckdb::DataChunk& chunk);

 private:
  /// A dictionary of Arrow's, and the same as DuckDB has it.
  struct Dictionary {
    std::shared_ptr<arrow::ArrayData> source;
    duckdb::buffer_ptr<duckdb::VectorChildBuffer> entries;
    /// As one more entry. DuckDB has quicker ways with a dictionary that has none.
    bool has_null = false;
  };

  void convert(size_t column, int64_t count, duckdb::Vector& out);
  void convert_dictionary(size_t column, const arrow::Array& indices, duckdb::Vector& out);

  data::CompactBatches batches_;
  std::vector<Field> fields_;
  std::vector<Dictionary> dictionaries_;
  data::CompactBatch batch_;
  int64_t offset_ = 0;
};

}  // namespace bergy::sql
