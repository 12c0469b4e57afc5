#include "table/scan/live_files.h"

#include <algorithm>

#include "table/scan/manifests.h"

namespace bergy::table {

LiveFiles::LiveFiles(const TableState& table, const std::vector<ManifestFile>& manifests,
                     ManifestReadOptions options, Test is_wanted)
    : table_(table), options_(std::move(options)), is_wanted_(std::move(is_wanted)) {
  std::vector<ManifestFile> delete_manifests;
  for (const ManifestFile& manifest : manifests)
    (manifest.content == ManifestContent::kData ? data_manifests_ : delete_manifests).push_back(manifest);
  for (ManifestEntry& entry : read_entries(table, delete_manifests, {}, is_wanted_)) {
    const auto& shared =
        delete_entries_.emplace_back(std::make_shared<const ManifestEntry>(std::move(entry)));
    delete_files_.emplace_back(shared, &shared->file);
  }
  index_.emplace(*table.metadata, delete_files_);
  if (options_.stats_of)
    std::ranges::copy(index_->equality_field_ids(), std::back_inserter(*options_.stats_of));
}

LiveFiles::LiveFiles(const TableState& table, const Snapshot* snapshot, ManifestReadOptions options)
    : LiveFiles(table, oldest_first(load_manifests_if_any(table, snapshot)), std::move(options)) {}

std::vector<LiveFile> LiveFiles::read_data_files() const {
  std::vector<LiveFile> files;
  for (ManifestEntry& entry : read_entries(table_, data_manifests_, options_, is_wanted_)) {
    DeleteFiles deletes = deletes_for(entry.file);
    files.push_back({std::move(entry), std::move(deletes)});
  }
  return files;
}

std::vector<ScanTask> LiveFiles::read_tasks() const {
  std::vector<ScanTask> tasks;
  for (LiveFile& file : read_data_files())
    tasks.push_back({std::move(file.entry.file), std::move(file.deletes)});
  return tasks;
}

}  // namespace bergy::table
