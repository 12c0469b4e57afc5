#include "catalog/dropped/dropped_store.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/spec/value_text.h"
#include "catalog/ownership/table_folders.h"

namespace bergy::catalog {

bool has_come_back(const DroppedEntry& dropped, const TableMetadata& table,
                   const std::string& metadata_location) {
  // A copy of its folder has the same UUID, and is another table.
  if (table.table_uuid.empty() || dropped.table_uuid != table.table_uuid ||
      home_of(dropped.metadata_location) != home_of(metadata_location))
    return false;
  const auto is_its_last = [&](const std::string& file) {
    return file_name_of(file) == file_name_of(dropped.metadata_location);
  };
  return is_its_last(metadata_location) ||
         std::ranges::any_of(table.metadata_log, is_its_last, &MetadataLogEntry::metadata_file);
}

std::vector<DroppedEntry> all_dropped_entries(Metastore& metastore) {
  auto* const store = dynamic_cast<DroppedStore*>(&metastore);
  return store != nullptr ? store->all_dropped_entries() : std::vector<DroppedEntry>();
}

std::vector<DroppedEntry> dropped_entries_in(Metastore& metastore, FileIO& io,
                                             std::span<const Location> folders) {
  std::vector<DroppedEntry> entries = all_dropped_entries(metastore);
  const auto is_in_the_way = [&](const std::string& folder) {
    return Location::real(folder).overlaps_any(folders);
  };
  std::erase_if(entries, [&](const DroppedEntry& entry) {
    return std::ranges::none_of(entry.folders, is_in_the_way) || !io.exists(entry.metadata_location);
  });
  return entries;
}

std::string describe_dropped_occupant(const DroppedEntry& dropped) {
  return formatted(
      "the folder of the dropped table {}, which can be undropped until {}. To free the folder, undrop that "
      "table "
      "and purge it",
      dropped.name.to_string(), describe_time(dropped.expires_at_ms));
}

}  // namespace bergy::catalog
