#pragma once

#include <memory>
#include <optional>
#include <string>
#include "table/table_state.h"

namespace bergy::catalog {

// Tables whose folder was moved or copied, so that their metadata still names the files of the original.

/// Where the table is now, going by its metadata file.
std::string folder_of_metadata_file(std::string_view location);

/// False for a copy of a table whose metadata still names the files of the original.
bool lies_at_its_location(const table::TableState& table);

/// Storage that reads the table's files where they are now.
/// With a `refusal`, it throws that for any write.
std::shared_ptr<storage::FileIO> moved_file_io(const table::TableState& table, std::string refusal);

/// The same table, readable where it is now and with a refusal for writers, if it has been moved.
table::TableState guarded_if_moved(table::TableState table, std::string_view catalog_flags);
/// Throws that refusal.
void require_not_moved(const table::TableState& table);
/// The storage below the guard, or nothing if the table has not been moved.
std::shared_ptr<storage::FileIO> io_if_moved(const table::TableState& table);
/// Where the table reads a file that its metadata names.
std::string present_location(const table::TableState& table, const std::string& recorded);

/// A file in the warehouse whose path ends like that of a metadata file outside it. It may be another's.
std::optional<std::string> twin_in_warehouse(const std::string& location, const std::string& warehouse);
/// Whether a table that was read from such a twin is a moved copy of the one at `location`.
bool was_moved_from(const table::TableState& twin, const std::string& location);

/// For a command in a message.
std::string quoted_for_shell(std::string_view text);

}  // namespace bergy::catalog
