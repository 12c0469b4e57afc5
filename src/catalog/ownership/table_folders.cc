#include "catalog/ownership/table_folders.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/engine/errors.h"
#include "catalog/metadata_files.h"
#include "table/locations.h"

namespace bergy::catalog {

std::string folder_of_metadata_file(std::string_view location) {
  const std::string_view folder = parent_of(location);
  return std::string(file_name_of(folder) == "metadata" ? parent_of(folder) : folder);
}

Location home_of(std::string_view metadata_file) {
  return Location::real(folder_of_metadata_file(metadata_file));
}

std::vector<std::string> folders_of(const TableMetadata& table) {
  std::vector<std::string> folders{std::string(without_trailing_slashes(table.location))};
  for (std::string folder : {table::data_folder(table), table::metadata_folder(table)}) {
    if (folder != folders[0] + "/data" && folder != folders[0] + "/metadata")
      folders.push_back(std::move(folder));
  }
  return folders;
}

std::vector<std::string> folders_of(const ViewMetadata& view) {
  return {view.location, string_property(view.properties, "write.metadata.path", view.location)};
}

std::vector<std::string> folders_in_file(FileIO& io, const std::string& metadata_file) {
  try {
    return folders_of(parse_table_metadata(io.read_all(metadata_file), metadata_file));
  } catch (const CorruptFileError&) {
    return folders_of(parse_view_metadata(io.read_all(metadata_file), metadata_file));
  }
}

std::vector<Location> real_locations(const std::vector<std::string>& folders) {
  std::vector<Location> locations;
  std::ranges::transform(folders, std::back_inserter(locations), Location::real);
  return locations;
}

std::optional<std::string> new_data_folder(const TableMetadata* base, const TableMetadata& next) {
  std::string folder = table::data_folder(next);
  if (base != nullptr && folder == table::data_folder(*base)) return std::nullopt;
  if (folder == formatted("{}/data", without_trailing_slashes(next.location)) ||
      Location::real(next.location).contains(Location::real(folder)))
    return std::nullopt;
  return folder;
}

bool lies_at_its_location(const TableState& table) {
  return Location::real(table::metadata_folder(*table.metadata))
      .contains(Location::real(table.metadata_location));
}

bool lies_apart(FileIO& io, const std::string& metadata_file) {
  try {
    const std::vector<Location> folders = real_locations(folders_in_file(io, metadata_file));
    const Location parent = Location::real(parent_of(metadata_file));
    return !folders.front().contains(parent) && parent == folders.back();
  } catch (const Error&) {
    return false;
  }
}

bool holds_table(FileIO& io, const std::string& folder) {
  return !list_metadata_files(io, folder + "/metadata").empty();
}

std::optional<std::string> enclosing_table(FileIO& io, const std::string& folder) {
  for (std::string path = folder; path.size() > 1 && !path.ends_with(":/");
       path = std::string(parent_of(path))) {
    try {
      const std::string metadata = path + "/metadata";
      const std::vector<MetadataFileName> files = list_metadata_files(io, metadata);
      if (files.empty()) continue;
      if (Location(metadata).contains(Location(folder)) ||
          !lies_apart(io, metadata + "/" + files.back().name))
        return path;
    } catch (const AccessDeniedError&) {
      break;  // Credentials often reach no higher than the warehouse.
    }
  }
  return std::nullopt;
}

std::optional<std::string> enclosed_table(FileIO& io, const std::string& folder, int depth) {
  for (const DirectoryEntry& entry : io.list(folder)) {
    if (!entry.is_directory) continue;
    std::string child = formatted("{}/{}", folder, entry.name);
    if (holds_table(io, child)) return child;
    if (auto found = depth > 1 ? enclosed_table(io, child, depth - 1) : std::nullopt) return found;
  }
  return std::nullopt;
}

}  // namespace bergy::catalog
