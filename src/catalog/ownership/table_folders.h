// The folders that a table's metadata names, and the table that a folder holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/location.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/view_metadata.h"

namespace bergy::catalog {

/// Where the table or view is now, going by its metadata file.
std::string folder_of_metadata_file(std::string_view location);
/// The same with links followed. It is the one folder that the catalog's pointer proves to be the table's.
Location home_of(std::string_view metadata_file);

/// The folders in which a table or a view keeps files, with its location first.
std::vector<std::string> folders_of(const TableMetadata& table);
std::vector<std::string> folders_of(const ViewMetadata& view);
/// The same, from the metadata file of either.
std::vector<std::string> folders_in_file(FileIO& io, const std::string& metadata_file);
std::vector<Location> real_locations(const std::vector<std::string>& folders);

/// The data folder of `next`, if it lies outside its location and is not that of `base`, which may be null.
std::optional<std::string> new_data_folder(const TableMetadata* base, const TableMetadata& next);
/// False for a copy of a table whose metadata still names the files of the original.
bool lies_at_its_location(const TableState& table);
/// Whether `write.metadata.path` put the file outside its table's location, so that the folder above the
/// file's own is not the table's. False if it cannot be read.
bool lies_apart(FileIO& io, const std::string& metadata_file);

/// Whether a table or view keeps its metadata in the folder, be it in a catalog or not.
bool holds_table(FileIO& io, const std::string& folder);
/// The folder of such a table at or above `folder`.
std::optional<std::string> enclosing_table(FileIO& io, const std::string& folder);
/// The folder of such a table at most `depth` levels below it. A warehouse holds namespaces, which hold
/// tables.
std::optional<std::string> enclosed_table(FileIO& io, const std::string& folder, int depth = 3);

}  // namespace bergy::catalog
