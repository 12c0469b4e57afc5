// Offers scans, counts, changelogs and metadata tables on a table's state, with no public handle.
#pragma once

#include <string_view>

#include "bergy/engine/table_state.h"
#include "bergy/scan.h"

namespace bergy {

/// Picks the snapshot and binds the names. Throws InvalidInputError or NotFoundError.
Scan make_scan(TableState table, const ScanOptions& options);

/// The matching rows of some of the scan's tasks, read on all cores.
BatchStream read_tasks(TableState table, const ScanOptions& options, std::vector<ScanTask> tasks);
/// How many rows the scan gives. A file is read only if its metadata does not tell.
int64_t count_rows(const TableState& table, const ScanOptions& options);

/// The table, whose files can no longer be opened once `cancelled` returns true. That stops any read soon.
TableState cancellable(TableState table, std::function<bool()> cancelled);

BatchStream read_changelog(const TableState& table, const ChangelogOptions& options);
/// `name` is `snapshots`, `files` and so on. Throws NotFoundError, listing the names.
BatchStream read_metadata_table(const TableState& table, std::string_view name,
                                std::optional<int64_t> snapshot_id = std::nullopt);

}  // namespace bergy
