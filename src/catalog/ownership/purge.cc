#include "catalog/ownership/purge.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/ownership.h"
#include "catalog/ownership/written_files.h"
#include "table/commit/owned_files.h"
#include "table/locations.h"
#include "table/properties.h"

namespace bergy::catalog {
namespace {

/// Follows the log back through the files that it names, since each keeps only the latest entries.
void add_metadata_files(const TableState& table, std::set<std::string>& files) {
  files.insert(table.metadata_location);
  for (auto metadata = table.metadata; !metadata->metadata_log.empty();) {
    const std::string oldest = metadata->metadata_log.front().metadata_file;
    if (files.contains(oldest)) return;
    for (const MetadataLogEntry& entry : metadata->metadata_log) files.insert(entry.metadata_file);
    try {
      metadata = read_table(table.name, oldest, table.io).metadata;
    } catch (const Error&) {
      return;
    }
  }
}

/// Hadoop's checksum of a file, or what a commit or an erasure had in hand when it died.
bool is_scratch_file(std::string_view location, std::string_view metadata_folder) {
  const std::string_view name = file_name_of(location);
  return (name.starts_with('.') && name.ends_with(".crc")) ||
         (parent_of(location) == metadata_folder && (name.starts_with('.') || name.starts_with('_')));
}

}  // namespace

Purge plan_purge(table::Catalog& catalog, const Identifier& name, const TableState& table) {
  if (const std::optional<ReasonToKeep> reason = reason_to_keep_files(catalog, name, table))
    return {.warning = formatted("{} is dropped, but its files are kept: it {}", table.name, reason->fact)};
  Ownership ownership(catalog, name, table);
  const TableMetadata& metadata = *table.metadata;
  std::set<std::string> files;
  add_metadata_files(table, files);
  for_each_file(table,
                bool_property(metadata.properties, "gc.enabled", true) ? Reach::kNamed : Reach::kMetadata,
                [&](const std::string& file) { files.insert(file); });
  files.insert(table::metadata_folder(metadata) + "/" + std::string(kVersionHintFile));

  Purge purge;
  std::ranges::copy_if(files, std::back_inserter(purge.files),
                       [&](const std::string& file) { return ownership.owns_named(file); });
  const std::map<std::string, std::string> used =
      ownership.users_of(purge.files, Ownership::Hidden::kCertain);
  std::erase_if(purge.files, [&](const std::string& file) { return used.contains(file); });
  if (!used.empty()) {
    purge.warning =
        formatted("{} is dropped, but the files that {} uses are kept", table.name, used.begin()->second);
  }
  return purge;
}

std::optional<std::string> remove_table_folder(const TableState& table, const std::string& folder,
                                               const std::vector<ListedFile>& listed,
                                               const std::vector<std::string>& named) {
  std::set<Location> known;
  for (const std::string& file : named) known.emplace(file);
  const std::string metadata = folder + "/metadata";
  std::vector<std::string> own;
  std::optional<std::string> kept;
  for (const ListedFile& file : listed) {
    if (looks_written(Location(parent_of(file.location)), file_name_of(file.location), Location(metadata),
                      Location(folder + "/data")) ||
        is_scratch_file(file.location, metadata) || known.contains(Location(file.location))) {
      own.push_back(file.location);
    } else {
      kept = file.location;
    }
  }
  table::remove_files(table, own);
  if (!kept && table.io->list_tree(folder).empty()) table.io->remove_tree(folder);
  return kept;
}

}  // namespace bergy::catalog
