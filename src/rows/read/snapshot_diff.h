// Finds the data files that one snapshot changed, with their deletes before and after.
#pragma once

#include <optional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"

namespace bergy::rows {

/// One data file before and after a commit, with the deletes that applied to it then.
struct FileChange {
  /// Absent if the commit added the file.
  std::optional<ScanTask> before;
  /// Absent if it removed the file.
  std::optional<ScanTask> after;
};

/// The data files that the snapshot added or removed, or whose deletes it changed.
/// Throws InvalidInputError if one that it removed has gone with its expired parent.
std::vector<FileChange> diff_with_parent(const TableState& table, const Snapshot& snapshot);

}  // namespace bergy::rows
