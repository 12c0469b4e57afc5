#include "catalog/ownership/named_files.h"

#include <mutex>
#include <set>

#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "bergy/spec/manifests.h"
#include "table/as_stored.h"

namespace bergy::catalog {

void for_each_file(const TableState& table, Reach reach,
                   const std::function<void(const std::string& location)>& visit) {
  const auto unless_gone = [&](const std::function<void()>& read) {
    try {
      read();
    } catch (const NotFoundError&) {
      if (reach != Reach::kNeeded) throw;  // Otherwise its snapshot has expired.
    }
  };
  const TableMetadata& metadata = *table.metadata;
  if (!table.metadata_location.empty()) visit(table.metadata_location);
  for (const MetadataLogEntry& entry : metadata.metadata_log) visit(entry.metadata_file);
  for (const StatisticsFile& file : metadata.statistics) visit(file.path);
  for (const StatisticsFile& file : metadata.partition_statistics) visit(file.path);

  const TableState stored = table::as_stored(table);
  std::mutex mutex;
  std::set<std::string> seen;
  std::vector<ManifestFile> manifests;
  parallel_for_files(metadata.location, metadata.snapshots.size(), [&](size_t i) {
    unless_gone([&] {
      std::vector<ManifestFile> listed = load_manifests(stored, *metadata.snapshots[i]);
      const std::scoped_lock lock(mutex);
      if (const std::string& list = metadata.snapshots[i]->manifest_list; !list.empty()) visit(list);
      for (ManifestFile& manifest : listed) {
        if (seen.insert(manifest.path).second) visit(manifests.emplace_back(std::move(manifest)).path);
      }
    });
  });
  if (reach == Reach::kMetadata) return;
  parallel_for_files(metadata.location, manifests.size(), [&](size_t i) {
    unless_gone([&] {
      for_each_entry(stored, manifests[i], {.stats_of = std::vector<int32_t>()},
                     [&](const ManifestEntry& entry) {
                       const std::scoped_lock lock(mutex);
                       if (entry.is_live() || reach == Reach::kNamed) visit(entry.file.path);
                     });
    });
  });
}

}  // namespace bergy::catalog
