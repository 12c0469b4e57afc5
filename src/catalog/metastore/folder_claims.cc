#include "catalog/metastore/folder_claims.h"

#include <algorithm>

#include "bergy/error.h"
#include "catalog/folders.h"
#include "storage/paths.h"
#include "storage/retry.h"
#include "table/parallel.h"

namespace bergy::catalog {
namespace {

/// A table that is damaged, or closed to us, must not stop the work on all others.
std::vector<std::string> folders_if_readable(storage::FileIO& io, const std::string& metadata_file) {
  try {
    return folders_in_file(io, metadata_file);
  } catch (const storage::AccessDeniedError&) {
    return {};
  } catch (const NotFoundError&) {
    return {};
  } catch (const CorruptFileError&) {
    return {};
  } catch (const UnsupportedError&) {
    return {};
  }
}

std::string store_of(const std::string& location) {
  return storage::scheme_of(storage::comparable_location(location));
}

}  // namespace

std::vector<CatalogEntry> FolderClaims::claimants_of(const std::string& folder,
                                                     std::vector<CatalogEntry> entries) {
  // The database's other catalogs may use stores that this one is not set up for.
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    const std::string store = store_of(entry.metadata_location);
    return entry.metadata_location.empty() ||
           (!store.empty() && store != store_of(folder) && store != store_of(warehouse_));
  });
  const std::string real = real_location(folder);
  const std::scoped_lock lock(mutex_);
  read_missing(entries);
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return std::ranges::none_of(folders_.at(entry.metadata_location),
                                [&](const std::string& claimed) { return overlap(real, claimed); });
  });
  return entries;
}

void FolderClaims::read_missing(const std::vector<CatalogEntry>& entries) {
  std::map<std::string, std::vector<std::string>> current;
  std::vector<decltype(current)::iterator> missing;
  for (const CatalogEntry& entry : entries) {
    const auto [file, is_new] =
        current.try_emplace(entry.metadata_location, folders_[entry.metadata_location]);
    if (is_new && file->second.empty()) missing.push_back(file);
  }
  table::parallel_for_files(warehouse_, missing.size(), [&](size_t i) {
    for (const std::string& folder : folders_if_readable(*io_, missing[i]->first))
      missing[i]->second.push_back(real_location(folder));
  });
  folders_ = std::move(current);
}

}  // namespace bergy::catalog
