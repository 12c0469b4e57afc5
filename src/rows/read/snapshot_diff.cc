#include "rows/read/snapshot_diff.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "table/scan/live_files.h"

namespace bergy::rows {
namespace {

using Paths = std::set<std::string>;

/// The table on one side of the commit.
struct Side {
  std::vector<ManifestFile> manifests;
  std::function<bool(const ManifestEntry&)> has = &ManifestEntry::is_live;

  Paths paths(ManifestContent content) const {
    Paths paths;
    for (const ManifestFile& manifest : manifests) {
      if (manifest.content == content) paths.insert(manifest.path);
    }
    return paths;
  }

  std::vector<ScanTask> tasks(const TableState& table, const Paths& skipped) const {
    std::vector<ManifestFile> wanted = manifests;
    std::erase_if(wanted, [&](const ManifestFile& manifest) { return skipped.contains(manifest.path); });
    return table::LiveFiles(table, wanted, {std::vector<int32_t>()}, has).read_tasks();
  }
};

std::set<std::pair<std::string, int64_t>> deletes_of(const ScanTask& task) {
  std::set<std::pair<std::string, int64_t>> names;
  for (const auto& deletes : task.deletes) names.emplace(deletes->path, deletes->content_offset.value_or(0));
  return names;
}

/// Expiring a snapshot deletes the files that its child removed, unless another snapshot has them.
void require_earlier_files(const TableState& table, const Snapshot& snapshot,
                           const std::vector<FileChange>& changes) {
  Paths needed;
  for (const FileChange& change : changes) {
    if (!change.before) continue;
    if (!change.after) needed.insert(change.before->file.path);
    for (const auto& deletes : change.before->deletes) needed.insert(deletes->path);
  }
  const std::vector<std::string> paths(needed.begin(), needed.end());
  parallel_for_files(table.metadata->location, paths.size(), [&](size_t index) {
    if (table.io->exists(paths[index])) return;
    throw InvalidInputError(
        formatted("cannot list the changes to {0} in snapshot {1}: its parent has expired, and {2} went "
                  "with it. Ask for the changes after snapshot {1}.",
                  table.name, snapshot.snapshot_id, paths[index]));
  });
}

}  // namespace

std::vector<FileChange> diff_with_parent(const TableState& table, const Snapshot& snapshot) {
  const Side after{load_manifests(table, snapshot)};
  Side before;
  Paths unchanged;
  const Snapshot* parent =
      snapshot.parent_snapshot_id ? table.metadata->find_snapshot(*snapshot.parent_snapshot_id) : nullptr;
  if (parent != nullptr) {
    before.manifests = load_manifests(table, *parent);
    if (before.paths(ManifestContent::kDeletes) == after.paths(ManifestContent::kDeletes)) {
      std::ranges::set_intersection(before.paths(ManifestContent::kData), after.paths(ManifestContent::kData),
                                    std::inserter(unchanged, unchanged.end()));
    }
  } else if (snapshot.parent_snapshot_id) {
    // The parent has expired, but the entries say what this snapshot added and removed.
    before = {after.manifests, [&](const ManifestEntry& entry) {
                return entry.is_live() != (entry.snapshot_id == snapshot.snapshot_id);
              }};
  }

  std::vector<FileChange> changes;
  std::unordered_multimap<std::string, size_t> unmatched;
  for (ScanTask& task : before.tasks(table, unchanged)) {
    unmatched.emplace(task.file.path, changes.size());
    changes.push_back({.before = std::move(task)});
  }
  for (ScanTask& task : after.tasks(table, unchanged)) {
    const auto match = unmatched.extract(task.file.path);
    (match ? changes[match.mapped()] : changes.emplace_back()).after = std::move(task);
  }
  std::erase_if(changes, [](const FileChange& change) {
    return change.before && change.after && deletes_of(*change.before) == deletes_of(*change.after);
  });
  if (parent == nullptr) require_earlier_files(table, snapshot, changes);
  return changes;
}

}  // namespace bergy::rows
