#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "table/table_state.h"

namespace bergy::table {

/// At most one is set. None means the current snapshot.
struct SnapshotSelector {
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> as_of_timestamp_ms;
  std::optional<std::string> ref;
};

/// Both point into the table's metadata.
struct SelectedSnapshot {
  /// Null if the table has no snapshot yet.
  const Snapshot* snapshot = nullptr;
  /// The table's current schema for a branch; otherwise the one that the snapshot was written with.
  const Schema* schema = nullptr;
};

/// Throws NotFoundError, saying what there is to choose from.
SelectedSnapshot select_snapshot(const TableState& table, const SnapshotSelector& selector);

}  // namespace bergy::table
