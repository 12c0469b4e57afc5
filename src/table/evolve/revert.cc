#include "table/evolve/revert.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/formatted.h"
#include "table/commit/snapshots/removals.h"
#include "table/commit/snapshots/summary.h"
#include "table/evolve/refs.h"
#include "table/evolve/required_values.h"
#include "table/scan/live_files.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

using Keys = std::set<std::string>;
using FilesByKey = std::map<std::string, std::shared_ptr<const DataFile>>;

/// The live files of one snapshot.
class Contents {
 public:
  /// `snapshot` is null for the empty table.
  Contents(const TableState& table, const Snapshot* snapshot)
      : live_(table, load_manifests_if_any(table, snapshot)) {
    for (const auto& file : live_.delete_files()) deletes_.emplace(file_key(*file), file);
    for (ScanTask& task : live_.read_tasks()) {
      const auto file = std::make_shared<const DataFile>(std::move(task.file));
      if (!data_.emplace(file_key(*file), file).second) repeats_[file->path].push_back(file);
    }
  }

  const FilesByKey& data() const { return data_; }
  const FilesByKey& deletes() const { return deletes_; }

  /// The deletes that apply to the file, or would if it were here.
  Keys deletes_for(const DataFile& file) const {
    Keys keys;
    for (const auto& deletes : live_.deletes_for(file)) keys.insert(file_key(*deletes));
    return keys;
  }

  bool repeats(const std::string& path) const { return repeats_.contains(path); }

  /// Whether the file gives the same rows here as there.
  bool agrees_on(const DataFile& file, const Contents& other) const {
    if (repeats(file.path) || other.repeats(file.path))
      return deletes_by_listing(file.path) == other.deletes_by_listing(file.path);
    const bool is_here = data_.contains(file.path);
    return is_here == other.data_.contains(file.path) &&
           (!is_here || deletes_for(file) == other.deletes_for(file));
  }

 private:
  std::multiset<Keys> deletes_by_listing(const std::string& path) const {
    std::multiset<Keys> listings;
    if (data_.contains(path)) listings.insert(deletes_for(*data_.at(path)));
    if (!repeats(path)) return listings;
    for (const auto& file : repeats_.at(path)) listings.insert(deletes_for(*file));
    return listings;
  }

  LiveFiles live_;
  FilesByKey data_;
  /// The listings of a data file after the one in `data_`.
  std::map<std::string, std::vector<std::shared_ptr<const DataFile>>> repeats_;
  FilesByKey deletes_;
};

class Reverter {
 public:
  Reverter(const TableState& table, const Snapshot& target, const Snapshot* parent)
      : table_(table), target_(target), before_(table, parent), after_(table, &target) {
    for (const Contents* contents : {&before_, &after_}) {
      for (const auto& [path, file] : contents->data()) {
        if (!before_.agrees_on(*file, after_)) affected_.emplace(path, file);
      }
    }
  }

  /// `later` are the target's descendants, oldest first.
  SnapshotChange plan(const std::vector<const Snapshot*>& later) const {
    const Contents now(table_, table_.metadata->current_snapshot());
    refuse_repeated_files(now);
    if (obstacle_in(now) != nullptr) blame(later);
    SnapshotChange change = {.intent = Intent::kOverwrite, .owns_added_files = false};
    Keys restored_deletes;
    for (const auto& [path, file] : affected_) {
      if (!before_.data().contains(path)) {
        change.removed_files.push_back(*now.data().at(path));
        continue;
      }
      if (!now.data().contains(path)) change.added_files.push_back(*file);
      restored_deletes.merge(before_.deletes_for(*file));
    }
    for (const std::string& key : restored_deletes) {
      if (!now.deletes().contains(key)) change.added_files.push_back(*before_.deletes().at(key));
    }
    for (const auto& [key, file] : now.deletes()) {
      if (after_.deletes().contains(key) && !before_.deletes().contains(key))
        change.removed_files.push_back(*file);
    }
    return change;
  }

 private:
  /// A commit can neither remove one listing of a path and keep another, nor add two.
  void refuse_repeated_files(const Contents& now) const {
    for (const auto& [path, file] : affected_) {
      if (!before_.repeats(path) && !after_.repeats(path) && !now.repeats(path)) continue;
      throw InvalidInputError(
          formatted("cannot revert snapshot {}: the table {} {} more than once, and a revert cannot tell the "
                    "listings apart. Roll back instead",
                    target_.snapshot_id, now.repeats(path) ? "lists" : "listed",
                    describe_file(*table_.metadata, path)));
    }
  }

  /// Whether the target's listing of the file has given way to that of a later commit.
  bool is_listed_anew(const std::string& path, const Contents& contents) const {
    return after_.data().contains(path) && contents.data().contains(path) &&
           after_.data().at(path)->data_sequence_number != contents.data().at(path)->data_sequence_number;
  }

  /// An affected file that is not as the target left it, or that newer deletes would hit once restored.
  const DataFile* obstacle_in(const Contents& contents) const {
    for (const auto& [path, file] : affected_) {
      const bool is_restored = !after_.data().contains(path);
      if (!contents.agrees_on(*file, after_) || is_listed_anew(path, contents) ||
          (is_restored && std::ranges::any_of(contents.deletes_for(*file), [&](const std::string& key) {
             return !before_.deletes().contains(key) && !after_.deletes().contains(key);
           }))) {
        return file.get();
      }
    }
    return nullptr;
  }

  void blame(const std::vector<const Snapshot*>& later) const {
    for (const Snapshot* snapshot : later) {
      const DataFile* file = obstacle_in(Contents(table_, snapshot));
      if (file == nullptr) continue;
      if (snapshot->operation == "replace") {
        throw InvalidInputError(
            formatted("cannot revert snapshot {}: {} has since compacted {}. Delete the rows, or roll back",
                      target_.snapshot_id, describe_snapshot(*table_.metadata, snapshot->snapshot_id),
                      describe_file(*table_.metadata, file->path)));
      }
      throw InvalidInputError(formatted(
          "cannot revert snapshot {}: {} has since changed the rows of {}. Revert that first, or roll back",
          target_.snapshot_id, describe_snapshot(*table_.metadata, snapshot->snapshot_id),
          describe_file(*table_.metadata, file->path)));
    }
  }

  const TableState& table_;
  const Snapshot& target_;
  Contents before_;
  Contents after_;
  /// The data files whose rows the target added, removed or deleted from.
  FilesByKey affected_;
};

/// Having no parent does not prove it: REPLACE TABLE records none, and PyIceberg clears one that expires.
bool began_the_table(const TableState& table, const Snapshot& snapshot) {
  if (snapshot.sequence_number > 1) return false;
  // Version 1 has no sequence numbers.
  const auto& log = table.metadata->snapshot_log;
  if (!log.empty() && std::ranges::count(table.metadata->ancestry(log.front().snapshot_id), &snapshot) == 0)
    return false;
  bool only_adds = true;
  for (const auto& manifest : load_manifests(table, snapshot)) {
    for_each_entry(table, manifest, {}, [&](const ManifestEntry& entry) {
      only_adds = only_adds && entry.is_live() && entry.snapshot_id == snapshot.snapshot_id;
    });
  }
  return only_adds;
}

/// The one of `later`, which are oldest first, that reverted the snapshot and was not itself reverted.
const Snapshot* standing_revert_of(int64_t snapshot_id, const std::vector<const Snapshot*>& later) {
  std::map<std::string, const Snapshot*> reverts;
  for (const Snapshot* snapshot : std::views::reverse(later)) {
    const auto reverted = snapshot->summary.find(summary_keys::kRevertedSnapshotId);
    if (reverted != snapshot->summary.end() && !reverts.contains(std::to_string(snapshot->snapshot_id)))
      reverts.emplace(reverted->second, snapshot);
  }
  const auto found = reverts.find(std::to_string(snapshot_id));
  return found == reverts.end() ? nullptr : found->second;
}

}  // namespace

void revert_snapshot(Transaction& transaction, int64_t snapshot_id) {
  const TableState table = transaction.state();
  const Snapshot& target = require_snapshot(table, snapshot_id);
  const auto refuse = [&](std::string_view reason) {
    throw InvalidInputError(formatted("cannot revert snapshot {}: {}", snapshot_id, reason));
  };
  std::vector<const Snapshot*> later = current_ancestry(*table.metadata);
  const auto position = std::ranges::find(later, &target);
  if (position == later.end()) refuse("it is no ancestor of the current snapshot");
  later.erase(position, later.end());
  std::ranges::reverse(later);
  if (const Snapshot* revert = standing_revert_of(snapshot_id, later))
    refuse("it is reverted already, by " + describe_snapshot(*table.metadata, revert->snapshot_id));
  if (target.operation == "replace") refuse("it only rewrote files, and changed no rows");
  const Snapshot* parent = table.metadata->find_snapshot(target.parent_snapshot_id.value_or(snapshot_id));
  if (parent == nullptr) refuse("the snapshot before it has expired");
  if (parent == &target && !began_the_table(table, target))
    refuse("it does not say which snapshot came before it. Delete its rows, or use set_current_snapshot");

  SnapshotChange change = Reverter(table, target, parent == &target ? nullptr : parent).plan(later);
  if (change.added_files.empty() && change.removed_files.empty()) refuse("it changed no rows");
  require_values(table, *parent, change.added_files);
  change.description = formatted("the revert of snapshot {}", snapshot_id);
  change.read = ReadSet{.snapshot_id = table.metadata->current_snapshot()->snapshot_id,
                        .isolation = Isolation::kSnapshot};
  // Only that snapshot keeps the restored files from being deleted.
  change.premise = [source = parent->snapshot_id](const TableState& now) {
    if (now.metadata->find_snapshot(source) == nullptr)
      throw ConflictError(formatted("snapshot {}, whose files it restores, has expired", source));
  };
  change.summary.emplace(summary_keys::kRevertedSnapshotId, std::to_string(snapshot_id));
  transaction.apply(std::move(change));
}

}  // namespace bergy::table
