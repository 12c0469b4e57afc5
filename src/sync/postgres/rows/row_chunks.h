// Decoded rows that wait for their commit, in memory or on disk.
#pragma once

#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/engine/sync_source.h"
#include "bergy/storage/file_io.h"
#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

/// Its columns are known by PostgreSQL's numbers, since they may be renamed or dropped before the commit.
class RowChunk {
 public:
  /// `rows` has a column for each number, then the operations, then the numbers of the unchanged columns.
  RowChunk(std::vector<int> numbers, data::BatchPtr rows, bool has_gaps);

  int64_t row_count() const { return row_count_; }
  bool has_gaps() const { return has_gaps_; }
  const std::vector<int>& numbers() const { return numbers_; }
  data::BatchPtr rows() const;

  /// Moves the rows to a temporary file.
  void spill();

 private:
  std::vector<int> numbers_;
  data::BatchPtr rows_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<InputFile> spilled_;
  int64_t row_count_;
  bool has_gaps_;
};

/// Sets the change's kind, keys and rows, which get the columns that `table` has.
void give_rows(TableChange& change, TableChange::Kind kind, const SourceTable& table,
               std::vector<RowChunk> chunks);

}  // namespace bergy::syncing::postgres
