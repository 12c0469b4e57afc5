// Changes to stored rows that an engine's own query has picked.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/spec/filter.h"
#include "bergy/transaction.h"

namespace bergy {

// Each stages at most one snapshot, by copy-on-write or merge-on-read as the table's properties say, and none
// if no row changes. If it throws, it has staged nothing and its files are gone.

/// As Transaction::delete_rows.
WriteResult delete_matching(Transaction& transaction, const Filter& filter, const WriteOptions& options = {});
/// Deletes every row, by metadata alone.
WriteResult truncate_table(Transaction& transaction, const WriteOptions& options = {});

/// Picks the table's `write.{delete,update,merge}.mode` and `.isolation-level`.
enum class RowCommand : uint8_t {
  kDelete,
  kUpdate,
  kMerge,
  /// A MERGE that deletes every row that it matches, so that it does not matter which source row did.
  kDeletingMerge,
};

enum class RowChange : uint8_t {
  kInsert,
  kUpdate,
  kDelete,
  /// A MERGE matched the row, and no clause changed it. It only counts towards being matched twice.
  kKeep,
};

/// Takes what a DELETE, UPDATE or MERGE does to each row, in any order. Naming a row twice is an
/// InvalidInputError, except under kDelete and kDeletingMerge. Destroying it unfinished removes its files.
class RowDelta {
 public:
  /// Make it before the query is planned. The rows must come from the head of the options' branch in
  /// `state_of(transaction)`. The transaction must outlive it.
  RowDelta(Transaction& transaction, RowCommand command, WriteOptions options = {});
  ~RowDelta();

  /// `_file`, `_pos` and `_row_id`, as a scan gave them, and `_change`, which is a RowChange.
  static std::vector<Field> leading_columns();

  /// Call once, before `write`, with the filter of the table's scan. It decides what is a conflict.
  void begin(Filter scanned);
  /// Rows have the leading columns and then, unless they only delete, the whole new row. One whose `_change`
  /// is NULL is dropped. `_file` may be a dictionary. Any number of threads may call at once.
  void write(BatchStream rows);
  /// Call once, after the last `write` has returned.
  WriteResult finish();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy
