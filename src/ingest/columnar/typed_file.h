// Reads files that have their own types: Parquet, ORC and Avro.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/data_file.h"
#include "ingest/cell.h"
#include "ingest/files/source_file.h"
#include "ingest/names.h"

namespace bergy::ingest {

/// Each call gives the next batch, and null after the last.
using BatchSource = std::function<data::BatchPtr()>;

/// Any number of threads may read it at once. Errors name the file.
class TypedFile {
 public:
  /// The source must outlast this.
  TypedFile(const SourceFile& source, FileFormat format) : source_(source), format_(format) {}
  virtual ~TypedFile() = default;

  /// Only rows tell the types of an ORC or Avro file, so one without any has none.
  std::vector<Field> fields(const Names& ignored) const;
  /// How many parts can be read side by side.
  virtual int parts() const { return 1; }
  /// The part's rows as canonical batches of `schema`. The other arguments must outlast the function.
  BatchSource read(int part, const Schema& schema, const Names& ignored,
                   const BadRowHandler& set_aside) const;

 protected:
  struct Part {
    int64_t first_row = 0;
    /// In the file's own types.
    BatchSource next;
  };
  virtual std::vector<Field> stored_fields(const Names& ignored) const = 0;
  virtual Part open_part(int part, const Schema& schema) const = 0;
  /// Such as `cannot read a.orc as ORC`.
  std::string context() const;

  const SourceFile& source_;
  FileFormat format_;
};

std::unique_ptr<TypedFile> open_parquet(const SourceFile& source);
/// For ORC and Avro.
std::unique_ptr<TypedFile> open_record_file(const SourceFile& source, FileFormat format);

}  // namespace bergy::ingest
