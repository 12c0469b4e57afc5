#include "catalog/ownership/ownership.h"

#include <unordered_map>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "catalog/folders.h"
#include "catalog/moved.h"
#include "catalog/ownership/hidden_versions.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/registration.h"
#include "catalog/ownership/written_files.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

OwnFolders own_folders(const table::Catalog::Route& route, const TableState& table) {
  const table::Catalog::Traits& traits = route.catalog.traits();
  return {table, traits.trusted_folders,
          traits.neighbours != nullptr ? traits.neighbours->surroundings(route.name) : table::Surroundings()};
}

}  // namespace

std::optional<ReasonToKeep> reason_to_keep_files(table::Catalog& catalog, const Identifier& name,
                                                 const TableState& table) {
  if (!lies_at_its_location(table))
    return ReasonToKeep{"is a copy that still names the files in " + table.metadata->location};
  const auto [owner, inner] = catalog.route(name);
  table::Neighbours* const neighbours = owner.traits().neighbours;
  if (const auto other = neighbours != nullptr ? neighbours->other_name_of(inner, table) : std::nullopt)
    return ReasonToKeep{formatted("is also registered as {}, which uses the same files", other->to_string())};
  if (const std::optional<std::string> key = find_registration(catalog, name, *table.metadata)) {
    return ReasonToKeep{"was registered from elsewhere, where its files may still be in use",
                        formatted("If they are not, run: ALTER NAMESPACE {} UNSET PROPERTIES ('{}')",
                                  name.parent.to_string(), *key)};
  }
  return std::nullopt;
}

Ownership::Ownership(table::Catalog& catalog, Identifier name, TableState table)
    : catalog_(&catalog),
      name_(std::move(name)),
      table_(std::move(table)),
      folders_(own_folders(catalog.route(name_), table_)) {}

bool Ownership::owns_named(const std::string& location) {
  return holds(location) && was_written_for(*table_.metadata, location);
}

bool Ownership::owns_listed(const std::string& location) {
  if (!holds(location)) return false;
  const TableMetadata& metadata = *table_.metadata;
  const std::string_view home = without_trailing_slashes(metadata.location);
  const auto is_in_writers_folders = [&](const auto& spell) {
    const std::string file =
        formatted("{}/{}", spell(std::string(parent_of(location))), file_name_of(location));
    // The usual folders may have files from before the table was given others.
    return looks_written(file, spell(table::metadata_folder(metadata)),
                         spell(table::data_folder(metadata))) ||
           looks_written(file, spell(formatted("{}/metadata", home)), spell(formatted("{}/data", home)));
  };
  return is_in_writers_folders(std::identity()) || is_in_writers_folders(real_location);
}

std::vector<TableState> Ownership::others_using(const std::string& folder) const {
  const auto [owner, inner] = catalog_->route(name_);
  table::Neighbours* const neighbours = owner.traits().neighbours;
  return neighbours != nullptr ? neighbours->others_using(inner, folder) : std::vector<TableState>();
}

std::map<std::string, std::string> Ownership::users_of(const std::vector<std::string>& files,
                                                       Hidden hidden) const {
  if (files.empty()) return {};
  std::vector<TableState> users = others_using(folder_of_metadata_file(table_.metadata_location));
  for (HiddenVersion& version : hidden_versions(*catalog_, name_, table_)) {
    version.state.name = "the newer version " + version.state.metadata_location;
    if (version.is_certain || hidden == Hidden::kAll) users.push_back(std::move(version.state));
  }
  if (users.empty()) return {};
  std::unordered_multimap<std::string, const std::string*> by_real_location;
  for (const std::string& file : files) by_real_location.emplace(real_location(file), &file);
  std::map<std::string, std::string> used;
  for (const TableState& user : users) {
    for_each_needed_file(user, [&](const std::string& location) {
      if (location.empty()) return;
      const auto [first, last] = by_real_location.equal_range(real_location(location));
      for (auto file = first; file != last; ++file) used.try_emplace(*file->second, user.name);
    });
  }
  return used;
}

}  // namespace bergy::catalog
