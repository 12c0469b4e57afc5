// Takes existing Parquet, ORC or Avro files into a table, and copies no data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/maintenance.h"

namespace bergy {

struct ImportSource {
  /// In Hive's layout. It may be written as in Spark: `parquet`.`folder`.
  std::string folder;
  /// Is taken instead, if the catalog is a metastore that has such a table of Hive's.
  std::optional<Identifier> hive_table;
};

/// Creates a table of the source's files, in one commit. See MigrateOptions for who owns them then.
AddFilesResult import_table(const Catalog& catalog, const ImportSource& source, const Identifier& name,
                            const MigrateOptions& options = {}, const Resources& resources = {});

/// Appends the source's files to a table, in one commit. They stay where they are.
AddFilesResult add_files(const Catalog& catalog, const ImportSource& source, const Identifier& name,
                         const AddFilesOptions& options = {}, const Resources& resources = {});

/// Stages an append of files that are named one by one. Throws InvalidInputError, naming the file, unless all
/// the rows of each are in one partition, or with `checks_duplicates` if the branch has one already.
AddFilesResult add_listed_files(Transaction& transaction, const std::vector<std::string>& locations,
                                bool checks_duplicates = true, const WriteOptions& options = {});

/// What becomes of a table of Hive's once an Iceberg table has its name.
struct HiveBackup {
  /// In the same namespace. Empty means the table's name with `_BACKUP_` after it.
  std::string name;
  /// Removes it from the metastore once the new table is there. No file is deleted.
  bool drop = false;
};

/// Puts an Iceberg table in the place of a table of Hive's in a metastore. If that fails, Hive's gets its
/// name back. Throws NotFoundError if the name is no table of Hive's.
AddFilesResult replace_hive_table(const Catalog& catalog, const Identifier& name,
                                  const MigrateOptions& options = {}, const HiveBackup& backup = {},
                                  const Resources& resources = {});

}  // namespace bergy
