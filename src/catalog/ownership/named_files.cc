#include "catalog/ownership/named_files.h"

#include <mutex>
#include <set>

#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "table/scan/manifests.h"

namespace bergy::catalog {
namespace {

void unless_gone(const std::function<void()>& read) {
  try {
    read();
  } catch (const NotFoundError&) {  // NOLINT(bugprone-empty-catch): its snapshot has expired.
  }
}

}  // namespace

void for_each_needed_file(const TableState& table,
                          const std::function<void(const std::string& location)>& visit) {
  const TableMetadata& metadata = *table.metadata;
  visit(table.metadata_location);
  for (const MetadataLogEntry& entry : metadata.metadata_log) visit(entry.metadata_file);
  for (const StatisticsFile& file : metadata.statistics) visit(file.path);
  for (const StatisticsFile& file : metadata.partition_statistics) visit(file.path);

  std::mutex mutex;
  std::set<std::string> seen;
  std::vector<ManifestFile> manifests;
  parallel_for_files(metadata.location, metadata.snapshots.size(), [&](size_t i) {
    unless_gone([&] {
      std::vector<ManifestFile> listed = table::load_manifests(table, *metadata.snapshots[i]);
      const std::scoped_lock lock(mutex);
      visit(metadata.snapshots[i]->manifest_list);
      for (ManifestFile& manifest : listed) {
        if (seen.insert(manifest.path).second) visit(manifests.emplace_back(std::move(manifest)).path);
      }
    });
  });
  parallel_for_files(metadata.location, manifests.size(), [&](size_t i) {
    unless_gone([&] {
      table::for_each_entry(table, manifests[i], {.stats_of = std::vector<int32_t>()},
                            [&](const ManifestEntry& entry) {
                              const std::scoped_lock lock(mutex);
                              if (entry.is_live()) visit(entry.file.path);
                            });
    });
  });
}

}  // namespace bergy::catalog
