// Tells the files of catalogs and tables from a user's own. It goes by what is on the disk where it can, so
// that it also protects warehouses that the session has never opened.

#include "bergy/storage/protected_files.h"

#include <array>
#include <set>

#include <unistd.h>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "base/text_patterns.h"
#include "bergy/engine/catalogs.h"
#include "bergy/engine/errors.h"
#include "bergy/spec/manifests.h"
#include "bergy/storage/file_io.h"
#include "bergy/storage/file_patterns.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/ownership/written_files.h"
#include "catalog/sql/sqlite.h"
#include "table/scan/manifests.h"

namespace bergy {
namespace {

using Path = std::filesystem::path;

/// With links followed, also one whose target does not exist yet, since writing would create that.
Path destination_of(Path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMostLinks && std::filesystem::is_symlink(path, error); ++i)
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  return std::filesystem::weakly_canonical(path, error);
}

bool belongs_to_catalog_database(const std::string& path) {
  for (const std::string_view suffix : {"-journal", "-wal", "-shm"}) {
    if (path.ends_with(suffix) && catalog::is_catalog_database(path.substr(0, path.size() - suffix.size())))
      return true;
  }
  return catalog::is_catalog_database(path);
}

/// As Iceberg's writers name files, which `write.data.path` and `write.metadata.path` may put anywhere.
bool has_iceberg_name(std::string_view name) {
  if (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")) return true;
  const std::optional<size_t> at = find_uuid(to_lower(name));
  if (!at) return false;
  // Numbers come first, as in `00000-3-UUID.parquet` and `snap-81-1-UUID.avro`; a manifest is `UUID-m0.avro`.
  if (*at == 0) return name.ends_with(".avro") || name.ends_with(".stats") || name.ends_with(".puffin");
  return *at > 1 && name[*at - 1] == '-' && !name.starts_with("part-") &&
         std::isdigit(static_cast<unsigned char>(name[*at - 2])) != 0;
}

/// Parquet, ORC, Avro or Puffin. Hive's files have no extension to go by.
bool has_table_format(FileIO& io, const std::string& file) {
  try {
    std::array<char, 4> start{};
    open_from_start(io, file)->read_at(0, start);
    const std::string_view magic(start.data(), start.size());
    return magic == "PAR1" || magic.starts_with("ORC") || magic == "Obj\x01" || magic == "PFA1";
  } catch (const CorruptFileError&) {
    return false;  // It is shorter than that.
  }
}

struct Overwritten {
  std::string location;
  bool exists = false;
  bool could_be_data = false;
};

/// A table's folder may hold its owner's other files too, and get new ones, except among the metadata.
std::optional<std::string> table_folder_of(FileIO& io, const Overwritten& file) {
  for (std::string child = file.location;;) {
    std::string folder(parent_of(child));
    if (folder.empty() || folder.ends_with(":/")) return std::nullopt;
    const std::string_view name = file_name_of(child);
    const bool is_tables = file.could_be_data || (child != file.location &&
                                                  (name == "metadata" || (file.exists && name == "data")));
    try {
      if (is_tables && catalog::holds_table(io, folder)) return folder;
    } catch (const IoError&) {
      // Such as another user's folder of that name, far above.
    }
    child = std::move(folder);
  }
}

std::optional<std::string> role_in_table(FileIO& io, const Overwritten& file, ImportedFiles* imported) {
  if (const std::optional<std::string> folder = table_folder_of(io, file))
    return formatted("among the files of the table in {}", *folder);
  if (file.exists && has_iceberg_name(file_name_of(file.location)) &&
      (file.could_be_data || file.location.find(".json") != std::string::npos))
    return "named as the files of Iceberg tables are";
  if (const auto table =
          file.could_be_data && imported != nullptr ? imported->table_of(file.location) : std::nullopt)
    return formatted("a file of the table {}", *table);
  return std::nullopt;
}

bool is_same_file(const std::string& one, const std::string& other) {
  if (!is_local(one) || !is_local(other)) return Location(one) == Location(other);
  std::error_code error;
  return std::filesystem::equivalent(local_path(one), local_path(other), error);
}

}  // namespace

std::optional<std::string> ImportedFiles::table_of(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  const bool is_object = !is_local(file);
  if (!is_known_ || (is_object && !knows_objects_)) look_up(is_object);
  is_known_ = true;
  knows_objects_ |= is_object;
  for (auto [found, end] = by_file_name_.equal_range(std::string(file_name_of(file))); found != end;
       ++found) {
    if (is_same_file(file, found->second.path)) return found->second.table;
  }
  return std::nullopt;
}

void ImportedFiles::forget() {
  const std::scoped_lock lock(mutex_);
  is_known_ = knows_objects_ = false;
  by_file_name_.clear();
}

void ImportedFiles::look_up(bool wants_objects) {
  // A catalog of tables in buckets may be vast, and has no use for this machine's files.
  constexpr int kRemoteTablesToGiveUp = 10;
  int remote_tables = 0;
  bool has_local_table = false;
  std::vector<Namespace> pending = unless_forbidden([&] { return catalog_.list_namespaces({}); });
  while (!pending.empty()) {
    const Namespace parent = std::move(pending.back());
    pending.pop_back();
    std::ranges::copy(unless_forbidden([&] { return catalog_.list_namespaces(parent); }),
                      std::back_inserter(pending));
    for (const Identifier& name : unless_forbidden([&] { return catalog_.list_tables(parent); })) {
      throw_if_cancelled();
      try {
        const TableState table = state_of(catalog_.load_table(name));
        if (wants_objects || is_local(table.metadata->location)) {
          has_local_table = true;
          add(table);
        } else if (!has_local_table && ++remote_tables == kRemoteTablesToGiveUp) {
          return;
        }
      } catch (const CancelledError&) {
        throw;
      } catch (const Error&) {
        // One table that cannot be read must not stop every export.
      }
    }
  }
}

void ImportedFiles::add(const TableState& table) {
  // The manifests of other tables need not be read.
  if (!catalog::has_imported_files(*table.metadata)) return;
  std::set<std::string> seen;
  // Oldest first, so that what comes before a damaged snapshot is still protected.
  table::for_each_manifest(table, [&](const ManifestFile& manifest) {
    throw_if_cancelled();
    for_each_entry(table, manifest, {.stats_of = std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
      const std::string& file = entry.file.path;
      if (seen.insert(file).second) by_file_name_.emplace(file_name_of(file), Listing{file, table.name});
    });
  });
}

std::optional<std::string> protected_role(const Path& path, ImportedFiles* imported) {
  std::error_code error;
  const Path given = std::filesystem::absolute(path, error);
  const Path real = destination_of(given);
  // A link may lead to a table's file, or be a table's way to one.
  const Path link = std::filesystem::weakly_canonical(given.parent_path(), error) / given.filename();
  const bool exists = std::filesystem::is_regular_file(given, error);
  // First, since to open and close a database in any other way would drop this process's locks on it.
  if (belongs_to_catalog_database(given.string()) ||
      (real != given && belongs_to_catalog_database(real.string())))
    return "part of a catalog's database";
  const std::shared_ptr<FileIO> io = local_file_io();
  const bool could_be_data = exists && access(given.c_str(), R_OK) == 0 && has_table_format(*io, given);
  for (const Path& file : std::set{real, link}) {
    if (auto role = role_in_table(*io, {file, exists, could_be_data}, imported)) return role;
  }
  return std::nullopt;
}

std::optional<std::string> protected_object_role(const std::string& location, ImportedFiles& imported) {
  const std::shared_ptr<FileIO> io = file_io_of(imported.catalog());
  Overwritten object{location};
  try {
    object.exists = bergy::is_object(*io, location);
  } catch (const AccessDeniedError&) {
    // One who may only write there has just the name to go by.
    return has_iceberg_name(file_name_of(location))
               ? std::optional<std::string>("named as the files of Iceberg tables are")
               : std::nullopt;
  }
  object.could_be_data = object.exists && has_table_format(*io, location);
  return role_in_table(*io, object, &imported);
}

}  // namespace bergy
