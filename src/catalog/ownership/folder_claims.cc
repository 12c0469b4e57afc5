#include "catalog/ownership/folder_claims.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "catalog/ownership/table_folders.h"

namespace bergy::catalog {

std::vector<CatalogEntry> other_entries(Metastore& metastore, const Identifier& name) {
  std::vector<CatalogEntry> entries = metastore.neighbours(name.parent);
  // Its own entry has the name as the store spells it: Glue and Hive take one in any case.
  if (const std::optional<CatalogEntry> own = metastore.find(name)) {
    // The database's other catalogs may have the same name for another table.
    std::erase_if(entries, [&](const CatalogEntry& entry) {
      return entry.name == own->name &&
             parent_of(entry.metadata_location) == parent_of(own->metadata_location);
    });
  }
  return entries;
}

std::optional<Identifier> find_occupant(FileIO& io, const std::vector<CatalogEntry>& entries,
                                        const Location& folder) {
  for (const CatalogEntry& entry : entries) {
    const std::string& file = entry.metadata_location;
    if (folder_of_metadata_file(file).empty() || !folder.overlaps(home_of(file))) continue;
    if (folder.overlaps(Location::real(parent_of(file))) || !lies_apart(io, file)) return entry.name;
  }
  return std::nullopt;
}

decltype(PointerSwap::check_folder) folder_check(FileIO& io, const Identifier& name,
                                                 const std::string& folder) {
  return [&io, name, folder](const std::vector<CatalogEntry>& entries) {
    if (const std::optional<Identifier> occupant = find_occupant(io, entries, Location::real(folder))) {
      throw ConflictError(formatted("cannot create {}: {} took its folder {} meanwhile", name.to_string(),
                                    occupant->to_string(), folder));
    }
  };
}

FolderClaims::Claims FolderClaims::of(const std::vector<CatalogEntry>& entries) {
  const std::scoped_lock lock(mutex_);
  Claims current;
  std::vector<std::string> missing;
  for (const CatalogEntry& entry : entries) {
    if (const auto known = known_.find(entry.metadata_location); known != known_.end()) {
      current.insert(*known);
    } else {
      missing.push_back(entry.metadata_location);
    }
  }
  std::vector<std::optional<std::vector<std::string>>> found(missing.size());
  parallel_for_files(warehouse_, missing.size(), [&](size_t i) { found[i] = read_(missing[i]); });
  for (size_t i = 0; i < missing.size(); ++i) {
    if (const auto& folders = found[i]) current.emplace(missing[i], real_locations(*folders));
  }
  return known_ = std::move(current);
}

}  // namespace bergy::catalog
