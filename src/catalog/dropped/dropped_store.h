// What a Metastore offers if it keeps the pointers of dropped tables, apart from those that engines see.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files/location.h"
#include "bergy/engine/metastore.h"
#include "bergy/tools/undrop.h"

namespace bergy::catalog {

/// A dropped table never changes, so what others must know of it is noted once, and none of them has to read
/// its files. A catalog may have many more dropped tables than live ones.
struct DroppedEntry : DroppedTable {
  /// Empty if its metadata could not be read.
  std::string table_uuid;
  /// Where it keeps files, starting with the folder of its metadata file.
  std::vector<std::string> folders;
  /// Where it has imported files from.
  std::vector<std::string> borrowed_folders;
  /// Its namespace's note that it was registered from elsewhere, if there was one.
  std::string registration;
};

/// Entries past their time count as gone.
class DroppedStore {
 public:
  virtual ~DroppedStore() = default;

  /// This catalog's, chosen as by DroppedTables::list_dropped.
  virtual std::vector<DroppedEntry> dropped_entries(const Identifier& name) = 0;
  /// Those of the database's other catalogs too.
  virtual std::vector<DroppedEntry> all_dropped_entries() = 0;
  /// As Metastore::erase, and keeps `dropped` in the same step.
  virtual bool set_aside(const CatalogEntry& entry, const DroppedEntry& dropped) = 0;
  /// In one step: gives the table its name, brings back its namespace, and adds `notes` to the properties of
  /// that. Throws NotFoundError or AlreadyExistsError.
  virtual void restore(const DroppedEntry& dropped, const Identifier& name, const Properties& notes) = 0;
  /// Replaces the entry of the same id. Throws NotFoundError.
  virtual void update_dropped(const DroppedEntry& dropped) = 0;
};

/// Whether the table in that metadata file is the dropped one, as it was dropped or later. An earlier version
/// is not: it lacks the last commits, so the dropped table stays, and its files are spared.
bool has_come_back(const DroppedEntry& dropped, const TableMetadata& table,
                   const std::string& metadata_location);
/// Empty for a store that keeps none.
std::vector<DroppedEntry> all_dropped_entries(Metastore& metastore);
/// Those that keep files in, around or at one of the folders. Spark purges a table by dropping it and then
/// deleting its files, so one whose metadata file is gone does not count.
std::vector<DroppedEntry> dropped_entries_in(Metastore& metastore, FileIO& io,
                                             std::span<const Location> folders);
/// Words that follow "it overlaps" or the like, with the way out.
std::string describe_dropped_occupant(const DroppedEntry& dropped);

}  // namespace bergy::catalog
