#include "catalog/ownership/metastore_folders.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/dropped/dropped_store.h"
#include "catalog/metadata_files.h"
#include "catalog/names.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/ownership/written_files.h"

namespace bergy::catalog {
namespace {

/// A table that is damaged, or closed to us, must not stop the work on all others.
FolderClaims::Reader if_readable(FolderClaims::Reader read) {
  return [read = std::move(read)](const std::string& file) -> std::optional<std::vector<std::string>> {
    try {
      return read(file);
    } catch (const AccessDeniedError&) {
      return std::nullopt;
    } catch (const NotFoundError&) {
      return std::nullopt;
    } catch (const CorruptFileError&) {
      return std::nullopt;
    } catch (const UnsupportedError&) {
      return std::nullopt;
    }
  };
}

/// Only one, since the database's other catalogs may have the table under the same name.
void erase_own_entry(std::vector<CatalogEntry>& entries, const Identifier& name) {
  auto own = std::ranges::find(entries, name, &CatalogEntry::name);
  if (own == entries.end()) {
    // Glue and Hive take a name in any case, and list it in lower case.
    own = std::ranges::find_if(entries, [&](const CatalogEntry& entry) {
      return equals_ignoring_case(entry.name.to_string(), name.to_string());
    });
  }
  if (own != entries.end()) entries.erase(own);
}

}  // namespace

std::vector<std::string> borrowed_folders(const TableState& table) {
  if (!has_imported_files(*table.metadata)) return {};
  const Location own(table.metadata->location);
  std::set<std::string> folders;
  for_each_file(table, Reach::kNeeded, [&](const std::string& file) {
    if (!own.contains(Location(file))) folders.emplace(parent_of(file));
  });
  return {folders.begin(), folders.end()};
}

MetastoreFolders::MetastoreFolders(table::Catalog& catalog, Metastore& metastore, std::shared_ptr<FileIO> io,
                                   std::string warehouse, std::string database_file)
    : catalog_(catalog),
      metastore_(metastore),
      io_(std::move(io)),
      warehouse_(std::move(warehouse)),
      database_file_(std::move(database_file)),
      named_(warehouse_,
             if_readable([this](const std::string& file) { return folders_in_file(*io_, file); })),
      borrowed_(warehouse_, if_readable([this](const std::string& file) {
                  return borrowed_folders(read_table("", file, io_));
                })) {}

std::string MetastoreFolders::choose_folder(const Identifier& name) {
  const std::vector<CatalogEntry> entries = metastore_.neighbours(name.parent);
  const std::string namespace_folder =
      string_property(catalog_.namespace_properties(name.parent), "location", "");
  if (warehouse_.empty() && namespace_folder.empty()) {
    throw InvalidInputError(
        formatted("cannot tell where to create {}; give the catalog a warehouse, or the namespace or the "
                  "table a location",
                  name.to_string()));
  }
  const std::string parent = namespace_folder.empty()
                                 ? formatted("{}/{}", warehouse_, safe_folder_name(name.parent.to_string()))
                                 : absolute_location(namespace_folder);
  const std::string leaf = safe_folder_name(name.name);
  const std::string suffix = to_hex(random_bytes(4));
  const std::string usual = formatted("{}/{}", parent, leaf);
  const std::string unique = formatted("{}-{}", usual, suffix);
  // The last is for when a table has taken the namespace's own folder.
  for (const std::string& folder :
       {leaf == name.name ? usual : unique, unique,
        warehouse_.empty() ? unique : formatted("{}/{}-{}", warehouse_, leaf, suffix)}) {
    if (!io_->exists(folder) && !find_occupant(*io_, entries, Location::real(folder)) &&
        !enclosing_table(*io_, folder))
      return folder;
  }
  throw InvalidInputError(formatted("cannot create {}: the warehouse {} lies in the folder of a table",
                                    name.to_string(), warehouse_));
}

std::string MetastoreFolders::check_folder(const Identifier& name, const std::string& requested) {
  const std::vector<CatalogEntry> entries = metastore_.neighbours(name.parent);
  std::string folder = absolute_location(requested);
  const Location real = Location::real(folder);
  const auto refuse = [&](const std::string& reason) {
    throw InvalidInputError(formatted("cannot create a table in {}: {}", folder, reason));
  };
  if (!warehouse_.empty() && real.contains(Location::real(warehouse_)))
    refuse("that folder holds the warehouse");
  if (const std::optional<Identifier> occupant = find_occupant(*io_, entries, real))
    refuse(formatted("it would share a folder with {}", occupant->to_string()));
  for (const CatalogEntry& claimant : claimants_of(real, named_, entries))
    refuse(formatted("it would share a folder with {}", claimant.name.to_string()));
  for (const DroppedEntry& dropped : dropped_entries_in(metastore_, *io_, {&real, 1}))
    refuse("it overlaps " + describe_dropped_occupant(dropped));
  std::optional<std::string> other = enclosing_table(*io_, real.text());
  if (!other) other = enclosed_table(*io_, folder);
  if (other)
    refuse(formatted("{} holds the files of another table; use that with register_table, or remove them",
                     *other));
  return folder;
}

void MetastoreFolders::check_data_folder(const Identifier& name, const std::string& folder) {
  const Location real = Location::real(folder);
  std::vector<CatalogEntry> entries = other_entries(metastore_, name);
  std::erase_if(entries,
                [&](const CatalogEntry& entry) { return !home_of(entry.metadata_location).contains(real); });
  if (const std::optional<Identifier> occupant = find_occupant(*io_, entries, real)) {
    throw InvalidInputError(formatted("write.data.path cannot be {}: that is in the folder of {}", folder,
                                      occupant->to_string()));
  }
  for (const DroppedEntry& dropped : dropped_entries_in(metastore_, *io_, {&real, 1})) {
    if (!home_of(dropped.metadata_location).contains(real)) continue;
    throw InvalidInputError(
        formatted("write.data.path cannot be {}: that is in {}", folder, describe_dropped_occupant(dropped)));
  }
}

std::optional<Identifier> MetastoreFolders::other_name_of(const Identifier& name, const TableState& table) {
  const std::vector<Location> folders = real_locations(folders_of(*table.metadata));
  std::vector<CatalogEntry> entries = metastore_.all_entries();
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return entry.kind != EntryKind::kTable || !home_of(entry.metadata_location).overlaps_any(folders);
  });
  erase_own_entry(entries, name);
  // Other engines may put several tables in one folder, so only the same table under another name counts.
  for (const CatalogEntry& entry : entries) {
    if (read_table("", entry.metadata_location, io_).metadata->table_uuid == table.metadata->table_uuid)
      return entry.name;
  }
  return std::nullopt;
}

table::Surroundings MetastoreFolders::surroundings(const Identifier& name) {
  table::Surroundings around{{warehouse_}, database_file_};
  for (const CatalogEntry& entry : other_entries(metastore_, name))
    around.other_folders.push_back(folder_of_metadata_file(entry.metadata_location));
  for (const DroppedEntry& dropped : all_dropped_entries(metastore_))
    around.other_folders.push_back(folder_of_metadata_file(dropped.metadata_location));
  return around;
}

std::vector<TableState> MetastoreFolders::others_using(const Identifier& name, const std::string& folder) {
  std::vector<CatalogEntry> entries = other_entries(metastore_, name);
  const TableState table = catalog_.load_table(name);
  // Elsewhere any table may have left files, whatever its `write.data.path` is by now.
  if (const Location real = Location::real(folder); home_of(table.metadata_location).contains(real)) {
    std::set<std::string> users;
    for (const CatalogEntry& entry : claimants_of(real, named_, entries))
      users.insert(entry.metadata_location);
    for (const Location& own : real_locations(folders_of(*table.metadata))) {
      for (const CatalogEntry& entry : claimants_of(own, borrowed_, entries))
        users.insert(entry.metadata_location);
    }
    std::erase_if(entries,
                  [&](const CatalogEntry& entry) { return !users.contains(entry.metadata_location); });
  }
  std::vector<TableState> tables = dropped_tables_using(table, Location::real(folder));
  for (const CatalogEntry& entry : entries) {
    if (entry.kind == EntryKind::kTable)
      tables.push_back(read_table(entry.name.to_string(), entry.metadata_location, io_));
  }
  return tables;
}

std::vector<TableState> MetastoreFolders::dropped_tables_using(const TableState& table,
                                                               const Location& folder) {
  const std::vector<Location> own = real_locations(folders_of(*table.metadata));
  const Location home = home_of(table.metadata_location);
  const auto is_own = [&](const std::string& other) { return Location::real(other).overlaps_any(own); };
  std::vector<TableState> tables;
  for (const DroppedEntry& dropped : all_dropped_entries(metastore_)) {
    // Another engine has registered it again.
    if (has_come_back(dropped, *table.metadata, table.metadata_location)) continue;
    const bool may_use = home.contains(folder)
                             ? folder.overlaps_any(real_locations(dropped.folders)) ||
                                   std::ranges::any_of(dropped.borrowed_folders, is_own)
                             : Location(dropped.metadata_location).scheme() == folder.scheme() ||
                                   folder.overlaps_any(real_locations(dropped.folders));
    if (!may_use) continue;
    const std::string name = "the dropped table " + dropped.name.to_string();
    if (auto found = read_table_if_whole(name, dropped.metadata_location, io_))
      tables.push_back(std::move(*found));
  }
  return tables;
}

std::vector<CatalogEntry> MetastoreFolders::claimants_of(const Location& folder, FolderClaims& claims,
                                                         std::vector<CatalogEntry> entries) const {
  // The database's other catalogs may use stores that this one is not set up for.
  const std::set<std::string> schemes{"file", folder.scheme(), Location(warehouse_).scheme()};
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return entry.metadata_location.empty() || !schemes.contains(Location(entry.metadata_location).scheme());
  });
  FolderClaims::Claims claimed = claims.of(entries);
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return !folder.overlaps_any(claimed[entry.metadata_location]);
  });
  return entries;
}

}  // namespace bergy::catalog
