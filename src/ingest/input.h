#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "data/arrow_types.h"
#include "ingest/progress.h"
#include "ingest/read_options.h"
#include "ingest/source_file.h"
#include "ingest/text_format.h"

namespace bergy::ingest {

/// The files of one load, as one sequence of rows. Memory follows the number of threads, not the files' size.
/// Of several faults, the first in the input is thrown, with its file, line and column.
class Input {
 public:
  /// Opens every file. `event_ordering` is set if JSON files may be change feeds; see `open_debezium`.
  Input(const std::vector<std::string>& paths, ReadOptions options, ProgressHandler progress,
        const std::optional<std::string>& event_ordering = std::nullopt);

  bool has_change_events() const;

  /// The optional fields that hold every value, which takes a pass over text files.
  /// In those, a column of `known` keeps its type.
  std::vector<Field> find_fields(const std::vector<Field>& known, int format_version) const;
  /// Throws for a CSV or Parquet column that the schema lacks, and warns of those that a file lacks.
  void check_columns(const Schema& schema) const;

  /// Gives canonical batches of the schema to `take`, from all cores and in no order.
  void read_all(const Schema& schema, const std::function<void(const data::BatchPtr&)>& take) const;
  /// The same rows in their order. The input and the schema must outlast the reader.
  std::shared_ptr<arrow::RecordBatchReader> read_in_order(const Schema& schema) const;

 private:
  struct File {
    SourceFile source;
    InputFormat format;
    /// Null for Parquet.
    std::unique_ptr<TextFormat> text;
  };
  class Pass;

  std::deque<File> files_;
  ReadOptions options_;
  ProgressHandler progress_;
};

}  // namespace bergy::ingest
