#include "catalog/ownership/own_folders.h"

#include <algorithm>
#include <optional>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "catalog/folders.h"
#include "catalog/moved.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

/// The length of the innermost of the folders that holds the location, or nothing.
std::optional<size_t> depth_in(const std::string& location, const std::vector<std::string>& real_folders) {
  // Where `..` leads depends on links, or on the object store.
  if (real_folders.empty() || (location + '/').find("/../") != std::string::npos) return std::nullopt;
  const std::string real = real_location(location);
  std::optional<size_t> depth;
  for (const std::string& folder : real_folders) {
    if (is_within(real, folder)) depth = std::max(depth.value_or(0), folder.size());
  }
  return depth;
}

bool may_claim(const TableState& table, const std::string& folder, std::vector<std::string> trusted) {
  trusted.push_back(folder_of_metadata_file(table.metadata_location));
  for (std::string& allowed : trusted) allowed = real_location(allowed);
  return depth_in(folder, trusted).has_value();
}

std::string refusal_of_claim(const TableState& table, const std::string& folder) {
  return formatted(
      "{} lies in {}, but also claims the folder {}. If its files there may be deleted, add that folder to "
      "the catalog property {}",
      table.name, folder_of_metadata_file(table.metadata_location), real_location(folder),
      kTrustedFoldersProperty);
}

}  // namespace

OwnFolders::OwnFolders(const TableState& table, const std::vector<std::string>& trusted,
                       const table::Surroundings& surroundings)
    : catalog_file_(surroundings.catalog_file.empty() ? "" : real_location(surroundings.catalog_file)) {
  const TableMetadata& metadata = *table.metadata;
  for (const std::string& folder :
       {metadata.location, table::data_folder(metadata), table::metadata_folder(metadata)}) {
    if (!may_claim(table, folder, trusted)) throw InvalidInputError(refusal_of_claim(table, folder));
    real_folders_.push_back(real_location(folder));
  }
  for (const std::string& folder : surroundings.other_folders) {
    if (!folder.empty() && depth_in(folder, real_folders_)) enclaves_.push_back(real_location(folder));
  }
}

bool OwnFolders::hold_file(const std::string& location) {
  // SQLite keeps its journal under the database's name with a suffix.
  if (!catalog_file_.empty() && file_name_of(location).starts_with(file_name_of(catalog_file_)) &&
      real_location(location).starts_with(catalog_file_))
    return false;
  const std::string_view folder = parent_of(location);
  auto answer = answers_.find(folder);
  if (answer == answers_.end()) answer = answers_.emplace(folder, hold_folder(std::string(folder))).first;
  return answer->second;
}

bool OwnFolders::hold_folder(const std::string& location) const {
  const std::optional<size_t> depth = location.empty() ? std::nullopt : depth_in(location, real_folders_);
  return depth && depth >= depth_in(location, enclaves_);
}

void require_trusted_metadata_folder(const TableState& current, const TableMetadata& next,
                                     const std::vector<std::string>& trusted) {
  const std::string folder = table::metadata_folder(next);
  if (folder == parent_of(current.metadata_location)) return;
  const std::string home = folder_of_metadata_file(folder + "/next");
  if (!may_claim(current, home, trusted))
    throw InvalidInputError("cannot commit: " + refusal_of_claim(current, home));
}

}  // namespace bergy::catalog
