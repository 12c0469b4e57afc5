// Chooses or checks the folder of a new table, so that no other is in the way.
#pragma once

#include <string>
#include <vector>

#include "bergy/engine/file_io.h"
#include "bergy/engine/metastore.h"
#include "catalog/metastore/folder_claims.h"

namespace bergy::catalog {

/// The folders of a catalog's tables and views. `io` must outlive it.
class UsedFolders {
 public:
  UsedFolders(FileIO& io, std::vector<CatalogEntry> entries);

  /// The names of those whose folder is, holds or lies in this one, as their metadata locations show it.
  /// Reads only the metadata files that seem to be in the way.
  std::vector<std::string> users_of(const std::string& folder) const;
  const std::vector<CatalogEntry>& entries() const { return entries_; }

 private:
  FileIO& io_;
  std::vector<CatalogEntry> entries_;
};

/// `<warehouse>/<namespace>/<name>` as in PyIceberg, or below `namespace_folder` if that is not empty.
/// The name gets a random suffix if that folder is in use or the name had to be changed to fit.
std::string choose_folder(FileIO& io, const UsedFolders& used, const std::string& warehouse,
                          const std::string& namespace_folder, const Identifier& name);

/// The absolute form of a folder that the user asked for.
/// Throws InvalidInputError if a table, or the warehouse, is in the way.
std::string check_folder(FileIO& io, const UsedFolders& used, FolderClaims& claims,
                         const std::string& warehouse, const std::string& requested);

/// Throws InvalidInputError if a table's new `write.data.path` lies in the folder of one of the others.
void check_data_folder(FileIO& io, std::vector<CatalogEntry> others, const std::string& folder);

/// For PointerSwap::check_folder. `io` must outlive it.
decltype(PointerSwap::check_folder) folder_check(FileIO& io, const Identifier& name,
                                                 const std::string& folder);

}  // namespace bergy::catalog
