// Tables whose folder was moved or copied, so that their metadata still names the files of the original.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/ownership/table_folders.h"

namespace bergy::catalog {

/// Storage that reads the table's files where they are now, and writes none.
std::shared_ptr<FileIO> moved_file_io(const TableState& table);

/// The same table, readable where it is now and with a refusal for writers, if it has been moved.
TableState guarded_if_moved(TableState table, std::string_view catalog_options);
/// Throws that refusal.
void require_not_moved(const TableState& table);
/// The storage below the guard, or nothing if the table has not been moved.
std::shared_ptr<FileIO> io_if_moved(const TableState& table);
/// Where the table reads a file that its metadata names.
std::string present_location(const TableState& table, const std::string& recorded);

/// For a warehouse that was moved with its catalog, whose pointers still name the old place: a file in it
/// whose path ends like that of a metadata file outside it. It may be another table's.
std::optional<std::string> copy_in_warehouse(FileIO& io, const std::string& location,
                                             const std::string& warehouse);
/// Whether a table that was read from such a file is a moved copy of the one at `location`.
bool was_moved_from(const TableState& copy, const std::string& location);

/// For a command in a message.
std::string quoted_for_shell(std::string_view text);

}  // namespace bergy::catalog
