// Stages a DELETE, UPDATE or MERGE, from a filter or from the rows that a query found.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/engine/row_deltas.h"
#include "bergy/row_changes.h"
#include "bergy/spec/filter.h"

namespace bergy::table {
class Transaction;
}

// Each operation stages at most one snapshot in the transaction, and none if it changes no row. If it
// throws, it has staged nothing and its files are gone.
namespace bergy::rows {

/// `delete`, `update` or `merge`.
std::string_view property_name(RowCommand command);

/// Stored rows, as a scan's metadata columns name them. The arrays are of one length.
struct TargetRows {
  /// `_file`: utf8, or a dictionary of it with int32 indices, which is quicker.
  std::shared_ptr<arrow::Array> files;
  /// `_pos`: int64.
  std::shared_ptr<arrow::Array> positions;
  /// `_row_id`: int64. Needed only by `update`, and only in a version 3 table.
  std::shared_ptr<arrow::Array> row_ids;
};

/// Takes what a DELETE, UPDATE or MERGE does to each row, in any order and from any number of threads, and
/// makes one snapshot of it by copy-on-write or merge-on-read. Destroying it unfinished removes its files.
///
/// Naming a row twice is an InvalidInputError, except under kDelete and kDeletingMerge.
class RowChanges {
 public:
  /// The targets must come from the head of the options' branch in `transaction.state()`. `scanned` is the
  /// filter that was pushed into that scan: every target passes it, and it decides what is a conflict.
  RowChanges(table::Transaction& transaction, RowCommand command, Filter scanned,
             const WriteOptions& options);
  ~RowChanges();
  RowChanges(const RowChanges&) = delete;
  RowChanges& operator=(const RowChanges&) = delete;

  /// `rows` are anyone's batches (see data::conform).
  void insert(const std::shared_ptr<arrow::RecordBatch>& rows);
  /// `rows` has the whole new row for each target.
  void update(const TargetRows& targets, const std::shared_ptr<arrow::RecordBatch>& rows);
  void remove(const TargetRows& targets);
  /// Rows that a MERGE matched but no clause changed; they only count towards being matched twice.
  void keep(const TargetRows& targets);

  /// Call once, after the other calls have returned.
  WriteResult finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Deletes the rows that match. Files that match whole are dropped without being read.
WriteResult delete_where(table::Transaction& transaction, const Filter& filter, const WriteOptions& options);

WriteResult update_where(table::Transaction& transaction, const Filter& filter,
                         const std::vector<Assignment>& assignments, const WriteOptions& options);

/// Deletes every row, by metadata alone.
WriteResult truncate(table::Transaction& transaction, const WriteOptions& options);

}  // namespace bergy::rows
