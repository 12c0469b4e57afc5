// Stops clients from reaching files outside the allowed roots, or those of other tables.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/open.h"
#include "catalog/ownership/folder_claims.h"
#include "catalog/ownership/table_folders.h"

namespace bergy::server {

using catalog::folders_of;

/// Keeps the locations that clients name inside the allowed roots, and out of the folders of other tables,
/// dropped ones included.
/// Refusals are HttpErrors. Safe to share between threads.
class Confinement {
 public:
  Confinement(const catalog::SqlCatalogParts& parts, const std::vector<std::string>& more_roots,
              Metastore& metastore);

  std::vector<std::string> roots() const;
  /// Storage that refuses all outside the roots.
  const std::shared_ptr<FileIO>& io() const { return io_; }
  /// The table, with storage that also refuses other tables' files.
  TableState confined(const Identifier& name, TableState table);

  void check_inside_roots(const std::string& location) const;
  /// Registering is one way to bring a dropped table back, so that may take its folder.
  enum class Use : uint8_t { kNew, kRegistered };
  /// For folders, or files, that `owner` is to have.
  void check_free(const Identifier& owner, const std::vector<std::string>& locations, Use use = Use::kNew);

  /// For a table whose metadata may have been changed past the server: in place, or through the database.
  void check_claims(const Identifier& name, const TableState& table);

 private:
  std::vector<Location> folders_of_others(const Identifier& owner);
  std::vector<std::string> read_folders(const std::string& metadata_file) const;

  /// The warehouse is the last.
  std::vector<Location> roots_;
  std::optional<Location> database_file_;
  Metastore& metastore_;
  std::shared_ptr<FileIO> io_;
  catalog::FolderClaims claims_;
};

}  // namespace bergy::server
