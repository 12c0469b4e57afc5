#include "sync/compaction.h"

#include <algorithm>
#include <unordered_map>

#include "base/properties.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/partition_spec.h"

namespace bergy::syncing {
namespace {

/// From this size on, a file reads about as fast as any larger one.
constexpr int64_t kLargeFileBytes = int64_t{16} << 20;
constexpr int64_t kBytesAtOnce = int64_t{128} << 20;
constexpr size_t kFilesWorthMerging = 8;
/// A partition that has had no file for so many snapshots may never get its eighth.
constexpr int64_t kSnapshotsUntilQuiet = 64;
constexpr size_t kQuietFilesWorthMerging = 3;
/// Scans read deleted rows too, and each commit writes a file's deletes anew.
constexpr int64_t kMostDeletedPercent = 15;
constexpr int64_t kDeletedRowsWorthACommit = 10'000;

struct StoredFile {
  /// Among the tasks.
  size_t index = 0;
  int64_t bytes = 0;
  int64_t rows = 0;
  int64_t deleted = 0;

  double deleted_share() const { return static_cast<double>(deleted) / static_cast<double>(rows); }
  double live_bytes() const { return static_cast<double>(bytes) * (1 - deleted_share()); }
};

struct StoredPartition {
  std::vector<StoredFile> files;
  int64_t newest_sequence_number = 0;
};

int64_t deleted_rows_of(const ScanTask& task) {
  int64_t deleted = 0;
  for (const auto& deletes : task.deletes) {
    if (!referenced_data_file(*deletes).empty()) deleted += deletes->record_count;
  }
  return std::clamp<int64_t>(deleted, 0, task.file.record_count);
}

std::vector<StoredPartition> partitions_of(const std::vector<ScanTask>& tasks) {
  std::unordered_map<std::string_view, int> listings;
  for (const ScanTask& task : tasks) ++listings[task.file.path];
  std::vector<StoredPartition> partitions;
  std::unordered_map<PartitionKey, size_t, PartitionKeyHash> numbers;
  for (size_t index = 0; index < tasks.size(); ++index) {
    const DataFile& file = tasks[index].file;
    // A commit removes all the listings of a path, and only one of them might be picked.
    if (file.record_count <= 0 || listings.at(file.path) > 1) continue;
    const size_t number =
        numbers.try_emplace({file.spec_id, file.partition}, partitions.size()).first->second;
    if (number == partitions.size()) partitions.emplace_back();
    StoredPartition& partition = partitions[number];
    partition.files.push_back(
        {index, file.file_size_in_bytes, file.record_count, deleted_rows_of(tasks[index])});
    partition.newest_sequence_number =
        std::max(partition.newest_sequence_number, file.data_sequence_number.value_or(0));
  }
  return partitions;
}

std::vector<StoredFile> files_to_merge(std::vector<StoredFile> files, int64_t large_bytes, size_t fewest) {
  std::erase_if(files, [&](const StoredFile& file) { return file.bytes >= large_bytes; });
  std::ranges::sort(files, {}, &StoredFile::live_bytes);
  size_t count = 0;
  double smaller_bytes = 0;
  for (size_t i = 0; i < files.size() && smaller_bytes < kBytesAtOnce; ++i) {
    if (i + 1 >= fewest && files[i].live_bytes() <= smaller_bytes) count = i + 1;
    smaller_bytes += files[i].live_bytes();
  }
  files.resize(count);
  return files;
}

/// The most deleted from comes first.
std::vector<StoredFile> files_to_purge(std::vector<StoredFile> files) {
  const auto is_too_many = [](int64_t deleted, int64_t rows) {
    return 100 * deleted >= kMostDeletedPercent * rows;
  };
  int64_t rows = 0;
  int64_t deleted = 0;
  for (const StoredFile& file : files) {
    rows += file.rows;
    deleted += file.deleted;
  }
  if (deleted < kDeletedRowsWorthACommit || !is_too_many(deleted, rows)) return {};
  std::erase_if(files, [&](const StoredFile& file) { return !is_too_many(file.deleted, file.rows); });
  std::ranges::sort(files, std::greater(), &StoredFile::deleted_share);
  return files;
}

}  // namespace

std::vector<ScanTask> files_to_compact(const TableMetadata& table, const std::vector<ScanTask>& tasks) {
  // What the table's writers make of a merge must not count as small again.
  const int64_t large_bytes = std::min(
      kLargeFileBytes, integer_property(table.properties, "write.target-file-size-bytes", INT64_MAX, 1) / 2);
  std::vector<bool> is_picked(tasks.size());
  int64_t bytes = 0;
  const auto pick = [&](const StoredFile& file) {
    bytes += is_picked[file.index] ? 0 : file.bytes;
    is_picked[file.index] = true;
  };
  for (const StoredPartition& partition : partitions_of(tasks)) {
    if (bytes >= kBytesAtOnce) break;
    const bool is_quiet =
        table.last_sequence_number - partition.newest_sequence_number >= kSnapshotsUntilQuiet;
    std::ranges::for_each(
        files_to_merge(partition.files, large_bytes, is_quiet ? kQuietFilesWorthMerging : kFilesWorthMerging),
        pick);
    for (const StoredFile& file : files_to_purge(partition.files)) {
      if (bytes < kBytesAtOnce) pick(file);
    }
  }
  std::vector<ScanTask> picked;
  for (size_t index = 0; index < tasks.size(); ++index) {
    if (is_picked[index]) picked.push_back(tasks[index]);
  }
  return picked;
}

}  // namespace bergy::syncing
