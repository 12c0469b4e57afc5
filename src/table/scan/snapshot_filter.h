// Binds a filter for a read of one snapshot, whose files limit the range of a function that repeats.
#pragma once

#include "bergy/engine/planning.h"

namespace bergy::table {

struct SnapshotFilter {
  Filter filter;
  /// If not, it says nothing of rows that the snapshot lacks, so it cannot be checked against other commits.
  bool holds_for_any_row = true;
};

/// Unlike `bind_filter`, it takes a test such as `hour(ts) = 9` by itself, for which it reads the manifests.
SnapshotFilter bind_to_snapshot(const Expression& expression, const TableState& table,
                                const SelectedSnapshot& selected,
                                std::optional<int64_t> appended_after_snapshot_id = std::nullopt);

}  // namespace bergy::table
