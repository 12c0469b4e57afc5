#include "catalog/own_folders.h"

#include <algorithm>
#include <format>

#include "bergy/error.h"
#include "catalog/folders.h"
#include "catalog/moved.h"
#include "storage/paths.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

bool lies_in_any(const std::string& location, const std::vector<std::string>& real_folders) {
  // Where `..` leads depends on links, or on the object store.
  if ((location + '/').find("/../") != std::string::npos) return false;
  const std::string real = real_location(location);
  return std::ranges::any_of(real_folders,
                             [&](const std::string& folder) { return storage::is_within(real, folder); });
}

}  // namespace

OwnFolders::OwnFolders(const table::TableState& table, const std::vector<std::string>& trusted) {
  const std::string home = folder_of_metadata_file(table.metadata_location);
  std::vector<std::string> allowed{real_location(home)};
  for (const std::string& folder : trusted) allowed.push_back(real_location(folder));
  const format::TableMetadata& metadata = *table.metadata;
  for (const std::string& folder :
       {metadata.location, table::data_folder(metadata), table::metadata_folder(metadata)}) {
    if (!lies_in_any(folder, allowed)) {
      throw InvalidInputError(
          std::format("{} lies in {}, but also claims the folder {}. If its files there may be deleted, add "
                      "that folder to the catalog property {}",
                      table.name, home, real_location(folder), kTrustedFoldersProperty));
    }
    real_folders_.push_back(real_location(folder));
  }
}

bool OwnFolders::hold_file(const std::string& location) {
  const std::string_view folder = storage::parent_of(location);
  auto answer = answers_.find(folder);
  if (answer == answers_.end()) answer = answers_.emplace(folder, hold_folder(std::string(folder))).first;
  return answer->second;
}

bool OwnFolders::hold_folder(const std::string& location) const {
  return !location.empty() && lies_in_any(location, real_folders_);
}

}  // namespace bergy::catalog
