// Writing data files in one place, such as a worker, and committing them in another.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/batch_stream.h"
#include "bergy/data_file.h"
#include "bergy/engine/snapshot_change.h"
#include "bergy/engine/table_state.h"
#include "bergy/row_changes.h"
#include "bergy/spec/filter.h"
#include "bergy/transaction.h"

namespace bergy {
namespace rows {
class TableWriter;
}

/// Writes rows as data files of a table, in its current schema, partition spec, sort order and format.
class DataWriter {
 public:
  /// Throws, before anything is written, if a table property is wrong or a transform is unknown.
  explicit DataWriter(TableState table, const WriteOptions& options = {});
  /// Removes every file, unless `finish` has returned.
  ~DataWriter();

  /// Any number of threads may call at once. A failure may surface in a later call.
  void write(BatchStream rows);
  /// Call once, after the last `write` has returned. Nothing refers to the files yet: stage them with one of
  /// the functions below, or discard them.
  std::vector<DataFile> finish();

 private:
  std::unique_ptr<rows::TableWriter> writer_;
};

/// A new location, in the table's layout, for a file that the caller writes. It goes by the file's content,
/// format, spec and partition.
std::string new_file_location(const TableState& table, const DataFile& file);

/// Rows of a data file, whose task was planned with `is_for_whole_files`.
struct DeletedRows {
  ScanTask task;
  std::vector<uint64_t> positions;
};
/// Writes position delete files or, in version 3, deletion vectors, and puts them in `change`, along with the
/// earlier ones that they take in. Name each data file once.
void add_position_deletes(const TableState& table, std::span<const DeletedRows> rows, SnapshotChange& change);

/// Removes files that no transaction has committed or will, and the folders that this leaves empty.
void discard_files(const TableState& table, const std::vector<DataFile>& files);

/// Whether the branch already has the options' idempotency key, so that writing files would be in vain.
/// Throws NotFoundError if there is no such branch.
bool already_applied(const Transaction& transaction, const WriteOptions& options);

/// What an overwrite does with new rows that its filter does not match. A second run would not remove them,
/// and so would double them.
enum class RowsOutside : uint8_t {
  kRefuse,
  /// PyIceberg's manual replaces the row of Paris with one of New York. This allows that: no new row may
  /// match, and some stored row must. A second run finds none, and is refused.
  kAllowExchange,
};

/// Data files for a transaction to commit.
struct WrittenFiles {
  // NOLINTBEGIN(google-explicit-constructor): either is accepted wherever files are.
  /// Files from anywhere. They are checked against columns that have become required, or were rewritten. The
  /// transaction never removes them, so they may be given again, as after a conflict or under a key.
  WrittenFiles(std::vector<DataFile> given) : files(std::move(given)) {}
  /// Finishes a writer that was made on the transaction's own state. Its files are disposable.
  WrittenFiles(DataWriter& writer) : files(writer.finish()), are_disposable(true) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<DataFile> files;
  /// They were written for this transaction alone, which removes them unless it commits them.
  bool are_disposable = false;
};

// As the methods of Transaction.

WriteResult append_files(Transaction& transaction, WrittenFiles written, const WriteOptions& options = {});
WriteResult overwrite_with_files(Transaction& transaction, WrittenFiles written, const Filter& filter = {},
                                 const WriteOptions& options = {},
                                 RowsOutside outside = RowsOutside::kRefuse);
WriteResult overwrite_partitions_with_files(Transaction& transaction, WrittenFiles written,
                                            const WriteOptions& options = {});
/// Transaction::overwrite, with a choice about the rows that its filter does not match.
WriteResult overwrite_rows(Transaction& transaction, BatchStream rows, const Filter& filter,
                           const WriteOptions& options, RowsOutside outside);

/// The general form: a row delta, a rewrite or any other snapshot. Throws InvalidInputError if it removes
/// files or deletes by position but has no `read`, since conflicts would then go unseen. It never removes an
/// added file.
void stage_snapshot(Transaction& transaction, SnapshotChange change);

}  // namespace bergy
