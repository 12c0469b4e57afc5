#include "maintain/inventory.h"

#include <algorithm>

#include "base/formatted.h"
#include "catalog/metadata_files.h"
#include "table/as_stored.h"
#include "table/locations.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {

void Inventory::read_lists(const TableState& table, const std::vector<const Snapshot*>& snapshots) {
  std::vector<const Snapshot*> unread = snapshots;
  std::erase_if(unread, [&](const Snapshot* snapshot) {
    return lists_.contains({snapshot->snapshot_id, snapshot->manifest_list});
  });
  const TableState stored = table::as_stored(table);
  std::mutex mutex;
  for_each_in_stage(job_, table, "reading manifest lists", unread.size(), [&](size_t i) {
    std::vector<ManifestFile> listed = load_manifests(stored, *unread[i]);
    const std::scoped_lock lock(mutex);
    std::vector<Manifest*>& list = lists_[{unread[i]->snapshot_id, unread[i]->manifest_list}];
    for (ManifestFile& entry : listed) {
      const auto [manifest, is_new] = manifests_.try_emplace(entry.path);
      if (is_new) manifest->second.entry = std::move(entry);
      list.push_back(&manifest->second);
    }
  });
}

std::set<Inventory::Manifest*> Inventory::read_manifests(const TableState& table,
                                                         const std::vector<const Snapshot*>& snapshots) {
  read_lists(table, snapshots);
  std::set<Manifest*> manifests;
  for (const Snapshot* snapshot : snapshots) {
    const std::vector<Manifest*>& list = lists_.at({snapshot->snapshot_id, snapshot->manifest_list});
    manifests.insert(list.begin(), list.end());
  }
  std::vector<Manifest*> unread;
  std::ranges::copy_if(manifests, std::back_inserter(unread),
                       [](const Manifest* manifest) { return !manifest->live_files; });
  const TableState stored = table::as_stored(table);
  for_each_in_stage(job_, table, "reading manifests", unread.size(), [&](size_t i) {
    std::vector<NamedFile> live;
    for_each_entry(
        stored, unread[i]->entry, {.stats_of = std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
          if (entry.is_live())
            live.push_back(
                {entry.file.path, static_cast<FileRole>(entry.file.content), entry.file.file_size_in_bytes});
        });
    unread[i]->live_files = std::move(live);
  });
  return manifests;
}

void Inventory::read_all(const TableState& table) {
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : table.metadata->snapshots) snapshots.push_back(snapshot.get());
  read_manifests(table, snapshots);
}

FileSet Inventory::files_of(const TableState& table, const std::function<bool(const Snapshot&)>& wants) {
  FileSet files;
  const auto add = [&](const NamedFile& file) { files.try_emplace(locate(file.location), file); };
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : table.metadata->snapshots) {
    if (!wants(*snapshot)) continue;
    snapshots.push_back(snapshot.get());
    if (!snapshot->manifest_list.empty()) add({snapshot->manifest_list, FileRole::kManifestList});
  }
  for (const Manifest* manifest : read_manifests(table, snapshots)) {
    add({manifest->entry.path, FileRole::kManifest, manifest->entry.length});
    for (const NamedFile& file : *manifest->live_files) add(file);
  }
  for (const auto* list : {&table.metadata->statistics, &table.metadata->partition_statistics}) {
    for (const StatisticsFile& file : *list) {
      const Snapshot* snapshot = table.metadata->find_snapshot(file.snapshot_id);
      if (wants(snapshot != nullptr ? *snapshot : Snapshot{file.snapshot_id}))
        add({file.path, FileRole::kStatistics});
    }
  }
  return files;
}

FileSet Inventory::all_files(const TableState& table) {
  FileSet files = files_of(table, [](const Snapshot&) { return true; });
  std::vector<std::string> metadata{
      table.metadata_location,
      formatted("{}/{}", table::metadata_folder(*table.metadata), catalog::kVersionHintFile)};
  for (const MetadataLogEntry& entry : table.metadata->metadata_log) metadata.push_back(entry.metadata_file);
  for (const std::string& location : metadata)
    files.try_emplace(locate(location), NamedFile{location, FileRole::kMetadata});
  return files;
}

std::set<int32_t> Inventory::specs_of(const std::vector<const Snapshot*>& snapshots) const {
  std::set<int32_t> ids;
  for (const Snapshot* snapshot : snapshots) {
    for (const Manifest* manifest : lists_.at({snapshot->snapshot_id, snapshot->manifest_list}))
      ids.insert(manifest->entry.spec_id);
  }
  return ids;
}

bool Inventory::has_equality_deletes(const std::vector<const Snapshot*>& snapshots) const {
  std::set<const Manifest*> seen;
  for (const Snapshot* snapshot : snapshots) {
    for (const Manifest* manifest : lists_.at({snapshot->snapshot_id, snapshot->manifest_list})) {
      if (manifest->entry.content == ManifestContent::kData || !seen.insert(manifest).second) continue;
      if (!manifest->live_files ||
          std::ranges::count(*manifest->live_files, FileRole::kEqualityDeletes, &NamedFile::role) > 0)
        return true;
    }
  }
  return false;
}

}  // namespace bergy::maintain
