#include "catalog/full_disk.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::catalog {
namespace {

/// Only the words survive the way from SQLite, or from a server.
bool says_disk_is_full(std::string_view message) {
  return std::ranges::any_of(
      std::initializer_list<std::string>{std::generic_category().message(ENOSPC),
                                         std::generic_category().message(EDQUOT), "disk is full"},
      [&](const std::string& words) { return message.find(words) != std::string_view::npos; });
}

}  // namespace

void rethrow_with_way_to_room(const TableState& table) {
  try {
    throw;
  } catch (const IoError& error) {
    if (!says_disk_is_full(error.what())) throw;
    throw IoError(formatted(
        "{}. It needs a little room to record the change before it can delete files. To get that, call "
        "remove_orphan_files, which writes nothing, or delete the lowest-numbered *.metadata.json files in "
        "{}, but never {} or a higher one. Then run it again",
        error.what(), parent_of(table.metadata_location), file_name_of(table.metadata_location)));
  }
}

}  // namespace bergy::catalog
