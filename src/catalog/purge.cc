#include "catalog/purge.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "bergy/error.h"
#include "catalog/metadata_files.h"
#include "catalog/own_folders.h"
#include "storage/paths.h"
#include "table/locations.h"
#include "table/parallel.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::catalog {
namespace {

/// Follows the log back through the files that it names, since each keeps only the latest entries.
void add_metadata_files(const table::TableState& table, std::set<std::string>& files) {
  files.insert(table.metadata_location);
  for (auto metadata = table.metadata; !metadata->metadata_log.empty();) {
    const std::string oldest = metadata->metadata_log.front().metadata_file;
    if (files.contains(oldest)) return;
    for (const format::MetadataLogEntry& entry : metadata->metadata_log) files.insert(entry.metadata_file);
    try {
      metadata = read_table(table.name, oldest, table.io).metadata;
    } catch (const Error&) {
      return;
    }
  }
}

void add_snapshot_files(const table::TableState& table, std::set<std::string>& files) {
  std::vector<format::ManifestFile> manifests;
  for (const auto& snapshot : table.metadata->snapshots) {
    if (!snapshot->manifest_list.empty()) files.insert(snapshot->manifest_list);
    for (format::ManifestFile& manifest : table::load_manifests(table, *snapshot)) {
      if (files.insert(manifest.path).second) manifests.push_back(std::move(manifest));
    }
  }
  if (!table::bool_property(table.metadata->properties, "gc.enabled", true)) return;
  std::mutex mutex;
  table::parallel_for_files(table.metadata->location, manifests.size(), [&](size_t i) {
    table::for_each_entry(table, manifests[i], {.stats_of = std::vector<int32_t>()},
                          [&](const format::ManifestEntry& entry) {
                            const std::scoped_lock lock(mutex);
                            files.insert(entry.file.path);
                          });
  });
}

}  // namespace

std::vector<std::string> files_to_purge(const table::TableState& table,
                                        const table::Surroundings& surroundings) {
  OwnFolders own_folders(table, surroundings);
  const format::TableMetadata& metadata = *table.metadata;
  std::set<std::string> files;
  add_metadata_files(table, files);
  add_snapshot_files(table, files);
  for (const format::StatisticsFile& file : metadata.statistics) files.insert(file.path);
  for (const format::StatisticsFile& file : metadata.partition_statistics) files.insert(file.path);
  files.insert(table::metadata_folder(metadata) + "/" + std::string(kVersionHintFile));

  std::erase_if(files, [&](const std::string& file) { return !own_folders.hold_file(file); });
  return {files.begin(), files.end()};
}

}  // namespace bergy::catalog
