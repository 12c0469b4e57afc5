#include "catalog/ownership/ownership.h"

#include <algorithm>
#include <unordered_map>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "catalog/ownership/hidden_versions.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/registration.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/ownership/written_files.h"
#include "table/locations.h"
#include "table/neighbours.h"

namespace bergy::catalog {
namespace {

/// The length of the innermost of the folders that holds the location, or nothing.
std::optional<size_t> depth_in(const std::string& location, const std::vector<Location>& folders) {
  // Where `..` leads depends on links, or on the object store.
  if (folders.empty() || (location + '/').find("/../") != std::string::npos) return std::nullopt;
  const Location real = Location::real(location);
  std::optional<size_t> depth;
  for (const Location& folder : folders) {
    if (folder.contains(real)) depth = std::max(depth.value_or(0), folder.text().size());
  }
  return depth;
}

/// `context` starts the message.
void require_may_claim(const TableState& table, const std::string& folder, std::vector<std::string> trusted,
                       std::string_view context = "") {
  trusted.push_back(folder_of_metadata_file(table.metadata_location));
  if (depth_in(folder, real_locations(trusted))) return;
  throw InvalidInputError(formatted(
      "{}{} lies in {}, but also claims the folder {}. If its files there may be deleted, add that folder to "
      "the catalog property {}",
      context, table.name, trusted.back(), Location::real(folder).text(), kTrustedFoldersProperty));
}

}  // namespace

std::optional<ReasonToKeep> reason_to_keep_files(table::Catalog& catalog, const Identifier& name,
                                                 const TableState& table) {
  const auto [owner, inner] = catalog.route(name);
  table::Neighbours* const neighbours = owner.traits().neighbours;
  if (!lies_at_its_location(table)) return evident_reason_to_keep_files(name, table, {});
  if (const auto other = neighbours != nullptr ? neighbours->other_name_of(inner, table) : std::nullopt)
    return ReasonToKeep{formatted("is also registered as {}, which uses the same files", other->to_string())};
  return evident_reason_to_keep_files(name, table, registration_notes(catalog, name.parent));
}

std::optional<ReasonToKeep> evident_reason_to_keep_files(const Identifier& name, const TableState& table,
                                                         const Properties& notes) {
  if (!lies_at_its_location(table))
    return ReasonToKeep{"is a copy that still names the files in " + table.metadata->location};
  if (const std::optional<std::string> key = find_registration(notes, *table.metadata)) {
    return ReasonToKeep{"was registered from elsewhere, where its files may still be in use",
                        formatted("If they are not, run: ALTER NAMESPACE {} UNSET PROPERTIES ('{}')",
                                  name.parent.to_string(), *key)};
  }
  return std::nullopt;
}

Ownership::Ownership(table::Catalog& catalog, Identifier name, TableState table)
    : catalog_(&catalog), name_(std::move(name)), table_(std::move(table)) {
  const auto [owner, inner] = catalog.route(name_);
  const TableMetadata& metadata = *table_.metadata;
  for (const std::string& folder :
       {metadata.location, table::data_folder(metadata), table::metadata_folder(metadata)}) {
    require_may_claim(table_, folder, owner.traits().trusted_folders);
    own_folders_.push_back(Location::real(folder));
  }
  if (owner.traits().neighbours == nullptr) return;
  const table::Surroundings around = owner.traits().neighbours->surroundings(inner);
  if (!around.catalog_file.empty()) catalog_file_ = Location::real(around.catalog_file);
  for (const std::string& folder : around.other_folders) {
    if (!folder.empty() && depth_in(folder, own_folders_)) nested_folders_.push_back(Location::real(folder));
  }
}

bool Ownership::holds(const std::string& location) {
  // SQLite keeps its journal under the database's name with a suffix.
  if (catalog_file_ && file_name_of(location).starts_with(file_name_of(catalog_file_->text())) &&
      Location::real(location).text().starts_with(catalog_file_->text()))
    return false;
  const std::string_view folder = parent_of(location);
  auto known = held_folders_.find(folder);
  if (known == held_folders_.end())
    known = held_folders_.emplace(folder, holds_folder(std::string(folder))).first;
  return known->second;
}

bool Ownership::holds_folder(const std::string& location) const {
  const std::optional<size_t> depth = location.empty() ? std::nullopt : depth_in(location, own_folders_);
  return depth && depth >= depth_in(location, nested_folders_);
}

bool Ownership::owns_named(const std::string& location) {
  return holds(location) && was_written_for(*table_.metadata, location);
}

bool Ownership::owns_listed(const std::string& location) {
  if (!holds(location)) return false;
  const TableMetadata& metadata = *table_.metadata;
  const std::string_view home = without_trailing_slashes(metadata.location);
  const auto is_in_writers_folders = [&](const auto& locate) {
    const Location folder = locate(parent_of(location));
    const std::string_view name = file_name_of(location);
    // The usual folders may have files from before the table was given others.
    return looks_written(folder, name, locate(table::metadata_folder(metadata)),
                         locate(table::data_folder(metadata))) ||
           looks_written(folder, name, locate(formatted("{}/metadata", home)),
                         locate(formatted("{}/data", home)));
  };
  return is_in_writers_folders([](std::string_view spelt) { return Location(spelt); }) ||
         is_in_writers_folders(Location::real);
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
  std::unordered_multimap<Location, const std::string*> by_real_location;
  for (const std::string& file : files) by_real_location.emplace(Location::real(file), &file);
  std::map<std::string, std::string> used;
  for (const TableState& user : users) {
    for_each_file(user, Reach::kNeeded, [&](const std::string& location) {
      const auto [first, last] = by_real_location.equal_range(Location::real(location));
      for (auto file = first; file != last; ++file) used.try_emplace(*file->second, user.name);
    });
  }
  return used;
}

void require_trusted_metadata_folder(const TableState& current, const TableMetadata& next,
                                     const std::vector<std::string>& trusted) {
  const std::string folder = table::metadata_folder(next);
  if (folder != parent_of(current.metadata_location))
    require_may_claim(current, folder_of_metadata_file(folder + "/next"), trusted, "cannot commit: ");
}

}  // namespace bergy::catalog
