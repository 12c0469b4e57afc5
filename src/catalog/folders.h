// Keeps tables out of each other's folders.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/engine/file_io.h"
#include "bergy/engine/table_metadata.h"
#include "bergy/engine/view_metadata.h"
#include "bergy/identifier.h"

namespace bergy::catalog {

/// Throw InvalidInputError for a name that no catalog could store.
void check_name(const Namespace& name);
void check_name(const Identifier& name);

/// With links followed, so that two ways to one folder compare equal.
std::string real_location(const std::string& location);
/// Whether one is, or holds, the other. Both come from `real_location`.
bool overlap(std::string_view left, std::string_view right);

/// The folders in which a table or a view keeps files, with its location first.
std::vector<std::string> folders_of(const TableMetadata& table);
std::vector<std::string> folders_of(const ViewMetadata& view);
/// The same, from the metadata file of either.
std::vector<std::string> folders_in_file(FileIO& io, const std::string& metadata_file);
/// The data folder of `next`, if it lies outside its location and is not that of `base`, which may be null.
std::optional<std::string> new_data_folder(const TableMetadata* base, const TableMetadata& next);
/// Whether `write.metadata.path` put the file outside its table's location, so that the folder above the
/// file's own is not the table's. False if it cannot be read.
bool lies_apart(FileIO& io, const std::string& metadata_file);

/// Whether a table or view keeps its metadata in the folder, be it in a catalog or not.
bool holds_table(FileIO& io, const std::string& folder);
/// The folder of such a table at or above `folder`.
std::optional<std::string> enclosing_table(FileIO& io, const std::string& folder);
/// The folder of such a table a few levels below it.
std::optional<std::string> enclosed_table(FileIO& io, const std::string& folder);

/// One path component that every engine and file system takes as it is. Different names may give the same.
std::string safe_folder_name(std::string_view name);

}  // namespace bergy::catalog
