// Keeps the tables of a SQL, Glue or Hive catalog out of each other's folders.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/ownership/folder_claims.h"
#include "table/catalog.h"
#include "table/neighbours.h"

namespace bergy::catalog {

/// The folders outside a table's location that hold files which it has imported.
std::vector<std::string> borrowed_folders(const TableState& table);

/// Dropped tables count while they can be undropped. Safe to share between threads. The catalog and the
/// metastore must outlive it.
class MetastoreFolders final : public table::Neighbours {
 public:
  MetastoreFolders(table::Catalog& catalog, Metastore& metastore, std::shared_ptr<FileIO> io,
                   std::string warehouse, std::string database_file);

  /// `<warehouse>/<namespace>/<name>` as in PyIceberg, or below the namespace's `location`.
  /// The name gets a random suffix if that folder is in use or the name had to be changed to fit.
  std::string choose_folder(const Identifier& name);
  /// The absolute form of a folder that the user asked for.
  /// Throws InvalidInputError if a table, or the warehouse, is in the way.
  std::string check_folder(const Identifier& name, const std::string& requested);
  /// Throws InvalidInputError if the table's new `write.data.path` lies in the folder of another.
  void check_data_folder(const Identifier& name, const std::string& folder);

  std::optional<Identifier> other_name_of(const Identifier& name, const TableState& table) override;
  table::Surroundings surroundings(const Identifier& name) override;
  std::vector<TableState> others_using(const Identifier& name, const std::string& folder) override;

 private:
  /// As `others_using`.
  std::vector<TableState> dropped_tables_using(const TableState& table, const Location& folder);
  /// Those of the entries that claim a folder which is, holds or lies in this one.
  std::vector<CatalogEntry> claimants_of(const Location& folder, FolderClaims& claims,
                                         std::vector<CatalogEntry> entries) const;

  table::Catalog& catalog_;
  Metastore& metastore_;
  std::shared_ptr<FileIO> io_;
  std::string warehouse_;
  std::string database_file_;
  FolderClaims named_;
  FolderClaims borrowed_;
};

}  // namespace bergy::catalog
