// Reads the files that have their own types, Parquet, ORC and Avro, as rows of the table.
#pragma once

#include <memory>
#include <vector>

#include "bergy/arrow/plain_files.h"
#include "ingest/cell.h"
#include "ingest/files/source_file.h"
#include "ingest/names.h"

namespace bergy::ingest {

using data::BatchSource;

/// Any number of threads may read it at once. Errors name the file.
class TypedFile {
 public:
  /// The source must outlast this.
  TypedFile(const SourceFile& source, InputFormat format);

  /// See data::PlainFile.
  std::vector<Field> fields(const Names& ignored) const;
  int parts() const { return file_->parts(); }
  /// The part's rows as canonical batches of `schema`. The other arguments must outlast the function.
  BatchSource read(int part, const Schema& schema, const Names& ignored,
                   const BadRowHandler& set_aside) const;

 private:
  std::vector<bool> skipped(const Names& ignored) const;

  const SourceFile& source_;
  FileFormat format_ = FileFormat::kParquet;
  /// Such as `cannot read a.orc as ORC`.
  std::string context_;
  std::shared_ptr<InputFile> input_;
  std::unique_ptr<data::PlainFile> file_;
};

}  // namespace bergy::ingest
