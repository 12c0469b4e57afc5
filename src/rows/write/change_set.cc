#include "rows/write/change_set.h"

#include <unordered_map>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"
#include "data/read/deletes/deletes.h"
#include "data/write/partitioned_writer.h"
#include "rows/write/lineage.h"
#include "table/progress/record.h"
#include "table/scan/read_rules.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

using data::BatchPtr;

constexpr int64_t kSplitBytes = int64_t{8} << 20;
/// What is left of a larger file is not mixed with other rows, which would widen its bounds.
constexpr int64_t kLargestMergedFileBytes = int64_t{64} << 20;

TableWriter::Lineage lineage_of(const TableMetadata& metadata) {
  return has_lineage(metadata) ? TableWriter::Lineage::kStored : TableWriter::Lineage::kNone;
}

WriteOptions with_memory(WriteOptions options, int64_t memory_limit) {
  options.memory_limit = memory_limit;
  return options;
}

bool is_large(const FileHits& hit) { return hit.task.file.file_size_in_bytes > kLargestMergedFileBytes; }

void add_progress(const ProgressChange& more, ProgressChange& progress) {
  progress.files.insert(progress.files.end(), more.files.begin(), more.files.end());
  progress.only_new_files = progress.only_new_files || more.only_new_files;
  progress.values.insert(progress.values.end(), more.values.begin(), more.values.end());
}

bool must_be_recorded(const ProgressChange& progress) {
  return (progress.only_new_files && !progress.files.empty()) ||
         std::ranges::any_of(progress.values,
                             [](const ProgressValue& it) { return it.value != it.expected; });
}

}  // namespace

ChangeMode mode_of(const TableMetadata& metadata, std::string_view command) {
  const std::string mode = data::FormatProperties(metadata.properties, false)
                               .one_of(formatted("{}.mode", command), {"copy-on-write", "merge-on-read"});
  return mode == "merge-on-read" && metadata.format_version > 1 ? ChangeMode::kMergeOnRead
                                                                : ChangeMode::kCopyOnWrite;
}

std::string_view branch_of(const WriteOptions& options) {
  return options.branch.empty() ? kMainBranch : options.branch;
}

std::vector<std::pair<size_t, FileRange>> split_tasks(const std::vector<ScanTask>& tasks) {
  std::vector<std::pair<size_t, FileRange>> splits;
  for (size_t task = 0; task < tasks.size(); ++task) {
    for (const auto& range : split_file(tasks[task].file, kSplitBytes)) splits.emplace_back(task, range);
  }
  return splits;
}

ChangeSet::ChangeSet(table::Transaction& transaction, WriteOptions options, ChangeMode mode,
                     std::vector<DataFile> added)
    : transaction_(transaction),
      options_(std::move(options)),
      mode_(mode),
      context_(std::make_shared<ScanContext>(transaction.state())),
      files_(transaction.state()) {
  add(std::move(added));
  snapshot_ = branch_head(metadata(), branch_of(options_));
  already_applied_ =
      table::has_idempotency_key(transaction.state(), branch_of(options_), options_.idempotency_key);
}

ReadSet ChangeSet::read_set(std::string_view command, Filter filter) const {
  ReadSet read{.filter = std::move(filter), .isolation = isolation_of(metadata(), command)};
  if (snapshot_ != nullptr) read.snapshot_id = snapshot_->snapshot_id;
  return read;
}

void ChangeSet::rely_on(const ReadSet& read) {
  // A lone change may have begun at an old version, and can be made anew.
  if (read.isolation == Isolation::kSerializable || transaction_.is_alone())
    transaction_.rely_on({.ref = std::string(branch_of(options_)), .filter = read.filter});
}

std::vector<ScanTask> ChangeSet::plan(const Filter& filter, std::vector<int32_t> stats_of) {
  std::vector<ScanTask> tasks = plan_files(table(), {.snapshot = snapshot_,
                                                     .filter = filter,
                                                     .stats_of = std::move(stats_of),
                                                     .is_for_whole_files = true})
                                    .tasks;
  std::unordered_map<std::string_view, int> listings;
  for (const ScanTask& task : tasks) ++listings[task.file.path];
  const std::lock_guard lock(mutex_);
  repeated_.clear();
  for (const ScanTask& task : tasks) {
    if (listings.at(task.file.path) > 1) repeated_[task.file.path].push_back(task);
  }
  return tasks;
}

void ChangeSet::for_each_batch(
    const ScanTask& task, data::ReadRequest request,
    const std::function<void(const BatchPtr&, std::span<const int64_t>)>& consume) const {
  const auto last = static_cast<int>(request.schema.fields.size());
  request.schema.fields.push_back(metadata_column(metadata(), field_ids::kPos));
  const auto reader = data::read_task(context_, task, std::move(request));
  while (const BatchPtr batch = data::next_batch(*reader)) {
    data::check_cancelled(options_);
    consume(data::unwrap(batch->RemoveColumn(last)),
            std::span(batch->column_data(last)->GetValues<int64_t>(1), batch->num_rows()));
  }
}

void ChangeSet::scan(
    const std::vector<ScanTask>& tasks, const Schema& columns, const Filter& filter,
    const std::function<void(size_t, const BatchPtr&, std::span<const int64_t>)>& consume) const {
  const auto splits = split_tasks(tasks);
  parallel_for(splits.size(), [&](size_t index) {
    const size_t task = splits[index].first;
    for_each_batch(
        tasks[task], {.schema = columns, .filter = filter, .range = splits[index].second},
        [&](const BatchPtr& rows, std::span<const int64_t> positions) { consume(task, rows, positions); });
  });
}

TableWriter& ChangeSet::writer() {
  const std::lock_guard lock(mutex_);
  if (!writer_) {
    // Readers, and the writers of large files, need the other half.
    writer_ = std::make_unique<TableWriter>(table(), with_memory(options_, options_.memory_limit / 2),
                                            lineage_of(metadata()));
  }
  return *writer_;
}

void ChangeSet::insert(const BatchPtr& rows) {
  if (!already_applied_ && rows->num_rows() > 0) writer().write(rows);
}

void ChangeSet::add(std::vector<DataFile> files) {
  for (const DataFile& file : files) {
    if (!transaction_.spares(file.path)) files_.adopt(file.path);
  }
  const std::lock_guard lock(mutex_);
  std::ranges::move(files, std::back_inserter(added_));
}

int64_t ChangeSet::remove_file(const ScanTask& task) {
  const auto deleted = static_cast<int64_t>(data::position_deletes(*context_, task)->cardinality());
  const std::lock_guard lock(mutex_);
  removed_.push_back(task.file);
  repeated_.erase(task.file.path);
  return std::max<int64_t>(0, task.file.record_count - deleted);
}

int64_t ChangeSet::remove_rows(const ScanTask& task, PositionSet positions) {
  const auto count = static_cast<int64_t>(positions.cardinality());
  const std::lock_guard lock(mutex_);
  if (count > 0) hits_.push_back({task, std::move(positions)});
  return count;
}

/// The counts only nominate a file, since some writers record too few rows.
bool ChangeSet::leaves_no_row(const FileHits& hit) const {
  uint64_t deleted = hit.positions.cardinality();
  for (const auto& deletes : hit.task.deletes) deleted += std::max<int64_t>(0, deletes->record_count);
  if (static_cast<int64_t>(deleted) < hit.task.file.record_count) return false;
  bool none = true;
  for_each_batch(hit.task, {}, [&](const BatchPtr& /*rows*/, std::span<const int64_t> positions) {
    none = none && std::ranges::all_of(positions, [&](uint64_t row) { return hit.positions.contains(row); });
  });
  return none;
}

void ChangeSet::copy_other_rows(const FileHits& hit, TableWriter& writer) const {
  const Schema schema = has_lineage(metadata()) ? schema_with_lineage(metadata()) : metadata().schema();
  auto next_hit = hit.positions.begin();
  const auto end = hit.positions.end();
  for_each_batch(hit.task, {.schema = schema}, [&](const BatchPtr& rows, std::span<const int64_t> positions) {
    std::vector<int32_t> kept;
    kept.reserve(positions.size());
    uint64_t upcoming = next_hit == end ? UINT64_MAX : *next_hit;
    for (int32_t row = 0; row < std::ssize(positions); ++row) {
      const auto position = static_cast<uint64_t>(positions[row]);
      while (upcoming < position) upcoming = ++next_hit == end ? UINT64_MAX : *next_hit;
      if (upcoming != position) kept.push_back(row);
    }
    writer.write(kept.size() == positions.size() ? rows : data::take(*rows, kept));
  });
}

/// A commit removes all the listings of a path, so the other rows of each must be copied. Delete files will
/// not do: the listings may differ in the deletes that they have, and would share the new ones.
void ChangeSet::spread_over_listings() {
  std::map<std::string, PositionSet> by_path;
  for (const FileHits& hit : hits_) {
    if (repeated_.contains(hit.task.file.path)) by_path[hit.task.file.path] |= hit.positions;
  }
  if (by_path.empty()) return;
  std::erase_if(hits_, [&](const FileHits& hit) { return by_path.contains(hit.task.file.path); });
  for (const auto& [path, positions] : by_path) {
    for (const ScanTask& task : repeated_.at(path)) hits_.push_back({task, positions});
  }
  mode_ = ChangeMode::kCopyOnWrite;
}

void ChangeSet::rewrite_files() {
  const int64_t at_once = std::clamp<int64_t>(std::ranges::count_if(hits_, is_large), 1,
                                              static_cast<int64_t>(available_threads()));
  parallel_for(hits_.size(), [&](size_t index) {
    const FileHits& hit = hits_[index];
    if (leaves_no_row(hit)) return;
    if (!is_large(hit)) return copy_other_rows(hit, writer());
    TableWriter own(table(), with_memory(options_, options_.memory_limit / 2 / at_once),
                    lineage_of(metadata()));
    copy_other_rows(hit, own);
    add(own.finish());
  });
  for (FileHits& hit : hits_) removed_.push_back(std::move(hit.task.file));
}

void ChangeSet::write_deletes(SnapshotChange& change) {
  std::vector<char> emptied(hits_.size());
  parallel_for(hits_.size(), [&](size_t index) { emptied[index] = leaves_no_row(hits_[index]) ? 1 : 0; });
  std::vector<FileHits> partial;
  for (size_t index = 0; index < hits_.size(); ++index) {
    if (emptied[index] != 0) {
      removed_.push_back(std::move(hits_[index].task.file));
      continue;
    }
    if (change.read) change.read->deleted_from.push_back(hits_[index].task.file.path);
    partial.push_back(std::move(hits_[index]));
  }
  if (partial.empty()) return;
  WrittenDeletes written =
      write_position_deletes(*context_, std::move(partial), files_, options_, Absorb::kSmall);
  std::ranges::move(written.added, std::back_inserter(added_));
  std::ranges::move(written.replaced, std::back_inserter(removed_));
}

WriteResult ChangeSet::stage(SnapshotChange change, WriteResult rows) {
  if (already_applied_) return {.already_applied = true};
  if (change.read) table::require_all_visible(table(), snapshot_, change.read->filter);
  spread_over_listings();
  if (mode_ == ChangeMode::kCopyOnWrite) rewrite_files();
  if (mode_ == ChangeMode::kMergeOnRead) write_deletes(change);
  if (writer_) add(writer_->finish());
  data::check_cancelled(options_);
  if (options_.progress) add_progress(*options_.progress, change.progress);
  // Progress is recorded all the same, or a second run could change rows that came in between.
  if (added_.empty() && removed_.empty() && options_.idempotency_key.empty() &&
      !must_be_recorded(change.progress)) {
    // Finding nothing to change is a result too, which another writer can make untrue.
    if (change.read) rely_on(*change.read);
    if (change.remove_matching) rely_on({.filter = *change.remove_matching});
    return rows;
  }

  rows.files_added = std::ssize(added_);
  rows.files_removed = std::ssize(removed_);
  change.branch = branch_of(options_);
  change.summary = options_.snapshot_properties;
  change.idempotency_key = options_.idempotency_key;
  change.wap_id = options_.wap_id;
  change.added_files = std::move(added_);
  // A change by filter or by partitions finds its files again at each attempt to commit.
  if (!change.remove_matching && !change.replace_partitions) change.removed_files = std::move(removed_);
  files_.release();
  return transaction_.apply(std::move(change)) ? rows : WriteResult{.already_applied = true};
}

void HitsByTask::add(size_t task, std::span<const int64_t> positions) {
  PositionSet found;
  found.addMany(positions.size(), reinterpret_cast<const uint64_t*>(positions.data()));
  const std::lock_guard lock(mutex_);
  positions_[task] |= found;
}

int64_t HitsByTask::remove_from(ChangeSet& changes) && {
  int64_t rows = 0;
  for (size_t task = 0; task < tasks_.size(); ++task) {
    rows += changes.remove_rows(tasks_[task], std::move(positions_[task]));
  }
  return rows;
}

}  // namespace bergy::rows
