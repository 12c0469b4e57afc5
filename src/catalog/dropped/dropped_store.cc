#include "catalog/dropped/dropped_store.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/spec/value_text.h"

namespace bergy::catalog {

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
