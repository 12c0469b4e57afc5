// Converts DuckDB's chunks into Arrow batches of a table's types, ready to be written.
#pragma once

#include <arrow/type_fwd.h>
#include <duckdb.hpp>

#include <memory>
#include <vector>

#include "bergy/types.h"

namespace bergy::sql {

/// Gathers DuckDB's chunks, which are small, into Arrow batches of Iceberg fields. For one thread.
class BatchBuilder {
 public:
  /// One field for each column of the chunks.
  BatchBuilder(duckdb::ClientContext& context, std::vector<Field> fields);
  BatchBuilder(const BatchBuilder&) = delete;
  BatchBuilder& operator=(const BatchBuilder&) = delete;
  ~BatchBuilder();

  /// Casts as `store` does. Throws InvalidInputError, naming the column.
  void append(duckdb::DataChunk& chunk);
  bool is_empty() const { return rows_ == 0; }
  /// Whether the batch is as large as is useful.
  bool is_full() const;
  /// Gives the rows so far, and starts again. Nothing has checked that required fields hold no NULL.
  std::shared_ptr<arrow::RecordBatch> finish();

 private:
  duckdb::ClientContext& context_;
  std::vector<Field> fields_;
  int64_t most_bytes_;
  std::vector<duckdb::LogicalType> types_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace bergy::sql
