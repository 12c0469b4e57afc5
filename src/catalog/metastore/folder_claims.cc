#include "catalog/metastore/folder_claims.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "catalog/folders.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/written_files.h"
#include "storage/retry.h"

namespace bergy::catalog {
namespace {

std::vector<std::string> borrowed_folders(const TableState& table) {
  if (!has_imported_files(*table.metadata)) return {};
  std::set<std::string> folders;
  for_each_needed_file(table, [&](const std::string& file) {
    if (!file.empty() && !is_within(file, table.metadata->location)) folders.emplace(parent_of(file));
  });
  return {folders.begin(), folders.end()};
}

/// A table that is damaged, or closed to us, must not stop the work on all others.
std::optional<std::vector<std::string>> folders_if_readable(FolderClaims::Kind kind,
                                                            const std::shared_ptr<FileIO>& io,
                                                            const std::string& metadata_file) {
  try {
    std::vector<std::string> folders = kind == FolderClaims::Kind::kOwn
                                           ? folders_in_file(*io, metadata_file)
                                           : borrowed_folders(read_table("", metadata_file, io));
    for (std::string& folder : folders) folder = real_location(folder);
    return folders;
  } catch (const AccessDeniedError&) {
    return std::nullopt;
  } catch (const NotFoundError&) {
    return std::nullopt;
  } catch (const CorruptFileError&) {
    return std::nullopt;
  } catch (const UnsupportedError&) {
    return std::nullopt;
  }
}

std::string store_of(const std::string& location) { return scheme_of(comparable_location(location)); }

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
    const auto& claimed = folders_.at(entry.metadata_location);
    return !claimed ||
           std::ranges::none_of(*claimed, [&](const std::string& other) { return overlap(real, other); });
  });
  return entries;
}

void FolderClaims::read_missing(const std::vector<CatalogEntry>& entries) {
  decltype(folders_) current;
  std::vector<decltype(current)::iterator> missing;
  for (const CatalogEntry& entry : entries) {
    const auto [file, is_new] =
        current.try_emplace(entry.metadata_location, folders_[entry.metadata_location]);
    if (is_new && !file->second) missing.push_back(file);
  }
  parallel_for_files(warehouse_, missing.size(), [&](size_t i) {
    missing[i]->second = folders_if_readable(kind_, io_, missing[i]->first);
  });
  folders_ = std::move(current);
}

}  // namespace bergy::catalog
