// Finds the snapshots that a branch has gained, and the files that each added or removed.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"
#include "table/commit/conflicts/region.h"

namespace bergy::table {

/// The snapshots that lead from `seen` to the head of `ref`, oldest first. No `seen` is the empty table.
/// Throws ConflictError if they do not lead back to it.
std::vector<const Snapshot*> snapshots_since(const TableMetadata& metadata, std::string_view ref,
                                             std::optional<int64_t> seen);

/// Whether a branch has moved by more than compactions.
bool has_other_rows(const TableMetadata& before, const TableMetadata& now);

/// The files that the snapshot itself added or removed, with the statistics that `region` needs.
void for_each_changed_file(const TableState& table, const Snapshot& snapshot, const Region& region,
                           const std::function<void(const ManifestEntry&)>& visit);

}  // namespace bergy::table
