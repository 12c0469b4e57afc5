// Turns new and removed rows into a snapshot's files, by copy-on-write or merge-on-read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/engine/snapshot_change.h"
#include "data/read/task_reader.h"
#include "rows/write/delete_files.h"
#include "rows/write/table_writer.h"

namespace bergy::table {
class Transaction;
}

namespace bergy::rows {

enum class ChangeMode : uint8_t { kCopyOnWrite, kMergeOnRead };

/// `write.COMMAND.mode`. A version 1 table can have no delete files, so its changes always copy.
ChangeMode mode_of(const TableMetadata& metadata, std::string_view command);

/// What every operation on rows builds: new rows and rows that go, against one snapshot. It turns them into
/// files and stages those. Destroying it before that removes the files.
///
/// All but `stage` may be called from any number of threads.
class ChangeSet {
 public:
  /// Takes over `added`, also if it throws.
  ChangeSet(table::Transaction& transaction, WriteOptions options, ChangeMode mode = ChangeMode::kCopyOnWrite,
            std::vector<DataFile> added = {});

  const std::shared_ptr<const ScanContext>& context() const { return context_; }
  const TableState& table() const { return context_->table(); }
  const TableMetadata& metadata() const { return *table().metadata; }
  const WriteOptions& options() const { return options_; }
  /// The head of the branch, or null.
  const Snapshot* snapshot() const { return snapshot_; }
  bool already_applied() const { return already_applied_; }
  const std::vector<DataFile>& added() const { return added_; }
  /// For a change that read the rows that pass `filter`, at the command's isolation level.
  ReadSet read_set(std::string_view command, Filter filter) const;

  /// For a read whose every row may have decided something, and not just the rows that are changed.
  void rely_on(const ReadSet& read);

  /// The tasks carry the statistics of the filter's fields and of `stats_of`.
  std::vector<ScanTask> plan(const Filter& filter, std::vector<int32_t> stats_of = {});
  /// Reads these columns of the matching rows, on all cores, and `_pos` as one more.
  void scan(const std::vector<ScanTask>& tasks, const Schema& columns, const Filter& filter,
            const std::function<void(size_t task, const data::BatchPtr& rows,
                                     std::span<const int64_t> positions)>& consume) const;
  /// The same for one task, on this thread.
  void for_each_batch(
      const ScanTask& task, data::ReadRequest request,
      const std::function<void(const data::BatchPtr&, std::span<const int64_t>)>& consume) const;

  /// Anyone's batch; in a version 3 table it may have the lineage columns.
  void insert(const data::BatchPtr& rows);
  /// Takes over the files.
  void add(std::vector<DataFile> files);
  /// At most one of these two, once, for each task. They give the number of rows that go.
  int64_t remove_file(const ScanTask& task);
  int64_t remove_rows(const ScanTask& task, PositionSet positions);
  bool removes_rows() const { return !hits_.empty(); }

  /// Adds the files and the options to `change`, and stages it unless it would change nothing.
  /// `rows` has the numbers of rows; the result also those of the files.
  WriteResult stage(SnapshotChange change, WriteResult rows);

 private:
  TableWriter& writer();
  bool leaves_no_row(const FileHits& hit) const;
  void copy_other_rows(const FileHits& hit, TableWriter& writer) const;
  void spread_over_listings();
  void rewrite_files();
  void write_deletes(SnapshotChange& change);

  table::Transaction& transaction_;
  WriteOptions options_;
  ChangeMode mode_;
  std::shared_ptr<const ScanContext> context_;
  data::NewFiles files_;
  const Snapshot* snapshot_ = nullptr;
  bool already_applied_ = false;

  std::mutex mutex_;
  std::vector<DataFile> added_;
  std::vector<DataFile> removed_;
  std::vector<FileHits> hits_;
  /// By path, the tasks of the files that the snapshot lists more than once.
  std::map<std::string, std::vector<ScanTask>> repeated_;
  std::unique_ptr<TableWriter> writer_;
};

/// The parts in which the tasks are read, each with the number of its task.
std::vector<std::pair<size_t, FileRange>> split_tasks(const std::vector<ScanTask>& tasks);

/// Gathers positions for each of a list of tasks, from any number of threads.
class HitsByTask {
 public:
  explicit HitsByTask(const std::vector<ScanTask>& tasks) : tasks_(tasks), positions_(tasks.size()) {}

  void add(size_t task, std::span<const int64_t> positions);
  /// Gives the number of rows.
  int64_t remove_from(ChangeSet& changes) &&;

 private:
  const std::vector<ScanTask>& tasks_;
  std::mutex mutex_;
  std::vector<PositionSet> positions_;
};

/// Removes the rows that match, reading no file that matches whole, and gives their number. If no file
/// matches in part, `change` is then one of metadata alone; otherwise it has read under `command`'s rules.
int64_t remove_matching(ChangeSet& changes, const Filter& filter, std::string_view command,
                        SnapshotChange& change);

std::string_view branch_of(const WriteOptions& options);

}  // namespace bergy::rows
