// Plans how to register tables that the catalog has lost, or point one to a whole metadata file.
#include "maintain/check/check.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>

#include "base/errors.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/warnings.h"
#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/static_table.h"
#include "storage/retry.h"
#include "table/views.h"

namespace bergy::maintain {
namespace {

/// Nothing for a file that is damaged, or a view's.
std::optional<TableState> read_if_whole(const std::shared_ptr<FileIO>& io, const std::string& file) {
  try {
    return catalog::read_table("", file, io);
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

/// By UUID.
using NewestVersions = std::map<std::string, TableState>;

void keep_if_newer(NewestVersions& newest, TableState version) {
  TableState& known = newest[version.metadata->table_uuid];
  if (!known.metadata || known.metadata->last_updated_ms <= version.metadata->last_updated_ms)
    known = std::move(version);
}

/// The newest whole version before the damaged one. Other engines may leave several tables in one folder.
std::optional<TableState> version_before(const std::shared_ptr<FileIO>& io, const std::string& damaged) {
  const std::string folder(parent_of(damaged));
  const std::vector<catalog::MetadataFileName> files = catalog::list_metadata_files(*io, folder);
  const bool may_be_shared =
      std::ranges::adjacent_find(files, {}, &catalog::MetadataFileName::version) != files.end();
  NewestVersions candidates;
  for (const catalog::MetadataFileName& file : files | std::views::reverse) {
    if (!file.version || *file.version >= catalog::metadata_version(damaged)) continue;
    std::optional<TableState> version = read_if_whole(io, formatted("{}/{}", folder, file.name));
    if (!version) continue;
    if (!may_be_shared) return version;
    candidates.try_emplace(version->metadata->table_uuid, *version);
  }
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() == 1) return candidates.begin()->second;
  const std::string remains = io->exists(damaged) ? io->read_all(damaged) : "";
  for (const auto& [uuid, version] : candidates) {
    if (!uuid.empty() && remains.find(uuid) != std::string::npos) return version;
  }
  throw InvalidInputError(
      formatted("cannot tell which of the tables in {} the file {} belongs to. Drop the table without "
                "PURGE, and give the right file to register_table",
                folder, file_name_of(damaged)));
}

/// The newest whole version after one that is gone, as when the table has deleted the file that a backup of
/// its catalog names.
std::optional<TableState> version_after(const std::shared_ptr<FileIO>& io, const std::string& gone) {
  const std::string folder(parent_of(gone));
  NewestVersions candidates;
  for (const catalog::MetadataFileName& file : catalog::list_metadata_files(*io, folder)) {
    if (file.version <= catalog::metadata_version(gone)) continue;
    if (auto version = read_if_whole(io, formatted("{}/{}", folder, file.name)))
      keep_if_newer(candidates, std::move(*version));
  }
  // Of several tables in one folder, nothing says which it was.
  return candidates.size() == 1 ? std::optional(candidates.begin()->second) : std::nullopt;
}

bool holds_view(FileIO& io, const std::string& folder) {
  const std::vector<catalog::MetadataFileName> files = catalog::list_metadata_files(io, folder + "/metadata");
  if (files.empty()) return false;
  const std::string newest = formatted("{}/metadata/{}", folder, files.back().name);
  try {
    parse_view_metadata(io.read_all(newest), newest);
    return true;
  } catch (const CorruptFileError&) {
    return false;
  } catch (const UnsupportedError&) {
    return false;
  }
}

}  // namespace

Repair plan_registration(const std::shared_ptr<table::Catalog>& catalog, const std::string& warehouse) {
  const std::shared_ptr<FileIO> io = catalog->file_io();
  std::set<std::string> folders;
  // A table that was given a `write.metadata.path` has left stale versions in its usual folder.
  NewestVersions apart;
  for (const ListedFile& file : io->list_tree(warehouse)) {
    if (!catalog::parse_metadata_file_name(file_name_of(file.location))) continue;
    if (file_name_of(parent_of(file.location)) == "metadata") {
      folders.insert(catalog::folder_of_metadata_file(file.location));
    } else if (const auto version = read_if_whole(io, file.location);
               version && catalog::lies_at_its_location(*version)) {
      keep_if_newer(apart, *version);
    }
  }
  for (const Namespace& parent : all_namespaces(*catalog)) {
    for (const Identifier& name : catalog->list_tables(parent)) {
      const Location known = catalog::home_of(catalog->load_table(name).metadata_location);
      std::erase_if(folders, [&](const std::string& folder) { return Location::real(folder) == known; });
    }
  }
  Repair repair;
  std::vector<std::pair<Identifier, std::string>> tables;
  for (const std::string& folder : folders) {
    std::string parent = Location(warehouse).path_to(Location(parent_of(folder))).value_or("");
    std::ranges::replace(parent, '/', '.');
    if (parent.ends_with(".db")) parent.resize(parent.size() - 3);
    const auto leave_out = [&](const Error& error) {
      warn(formatted("{} is left out: {}", folder, error.what()));
    };
    try {
      const Identifier name(parent.empty() ? default_namespace() : Namespace(parent),
                            std::string(file_name_of(folder)));
      if (holds_view(*io, folder) || table::find_view(*catalog, name)) continue;
      const TableState found = catalog::load_static_table(folder, false, io);
      const auto other = apart.find(found.metadata->table_uuid);
      const bool is_stale =
          other != apart.end() && other->second.metadata->last_updated_ms > found.metadata->last_updated_ms;
      const std::string file = (is_stale ? other->second : found).metadata_location;
      if (catalog->table_exists(name)) throw AlreadyExistsError(formatted("{} is taken", name.to_string()));
      repair.steps.push_back(
          formatted("Register {} from {}. If it was dropped, it comes back.", name.to_string(), file));
      tables.emplace_back(name, file);
    } catch (const AccessDeniedError& error) {
      leave_out(error);
    } catch (const IoError&) {
      throw;  // It says nothing about the table, which the next try may well find.
    } catch (const Error& error) {
      leave_out(error);
    }
  }
  repair.apply = [catalog, tables] {
    for (const auto& [name, file] : tables) {
      try {
        if (!catalog->namespace_exists(name.parent)) catalog->create_namespace(name.parent, {});
        catalog->register_table(name, file);
      } catch (const Error&) {
        rethrow_with_context(formatted(
            "the repair is not finished (what it has restored stays; run it again): cannot register {}",
            name.to_string()));
      }
    }
  };
  return repair;
}

Repair plan_earlier_metadata(const Job& job, const std::string& location) {
  const std::shared_ptr<FileIO> io = job.catalog->file_io();
  const std::optional<TableState> earlier = version_before(io, location);
  if (const auto later = io->exists(location) ? std::nullopt : version_after(io, location);
      later && (!earlier || earlier->metadata->table_uuid == later->metadata->table_uuid))
    return plan_catching_up(job, location, *later);
  if (!earlier) return {};
  const int64_t undone =
      catalog::metadata_version(location) - catalog::metadata_version(earlier->metadata_location);
  return {{formatted("Go back to {}. That undoes the {} after it, whose rows cannot be counted.",
                     earlier->metadata_location, count_of(undone, "commit"))},
          [job, base = TableState{job.name.to_string(), location, earlier->metadata, earlier->io}] {
            job.catalog->replace_metadata(job.name, base, *base.metadata);
          }};
}

}  // namespace bergy::maintain
