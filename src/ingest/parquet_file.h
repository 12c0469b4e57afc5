#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "bergy/types.h"
#include "data/arrow_types.h"
#include "ingest/source_file.h"

namespace parquet {
class FileMetaData;
}

namespace bergy::ingest {

/// A user's Parquet file. Any number of threads may read it at once. Errors name the file.
class ParquetFile {
 public:
  /// The source must outlast this.
  explicit ParquetFile(const SourceFile& source);

  std::vector<Field> fields() const;
  int row_groups() const;

  /// Each call gives the row group's next rows as a canonical batch of `schema`, and null after the last.
  /// The schema must outlast the function.
  std::function<data::BatchPtr()> read(int row_group, const Schema& schema) const;

 private:
  const SourceFile& source_;
  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace bergy::ingest
