// Has DuckDB's own reader decode a table's Parquet file, where that gives the same rows faster.
#pragma once

#include <memory>

#include "bergy/engine/parquet_files.h"
#include "sql/scan/part_reader.h"

namespace bergy::sql {

/// A Parquet file that DuckDB's own reader decodes, which costs about half of going through Arrow.
/// It serves only scans of up to 1,000 columns that need no more than a widening cast or a constant.
/// Safe to share between threads.
class DirectParquetFile {
 public:
  /// Null if the file needs the library. The arguments must outlive the result.
  static std::unique_ptr<DirectParquetFile> open(duckdb::ClientContext& client, const ScanRequest& request,
                                                 const ScanTask& task, const ParquetLayout& layout);
  virtual ~DirectParquetFile() = default;

  /// The reader must not outlive this file.
  virtual std::unique_ptr<PartReader> read(duckdb::ClientContext& client, FileRange range) const = 0;
};

}  // namespace bergy::sql
