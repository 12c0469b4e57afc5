#pragma once

#include <string_view>

#include "bergy/scan.h"
#include "table/table_state.h"

namespace bergy::api {

/// Picks the snapshot and binds the names. Throws InvalidInputError or NotFoundError.
Scan make_scan(table::TableState table, const ScanOptions& options);

/// The matching rows of some of the scan's tasks, read on all cores.
BatchStream read_tasks(table::TableState table, const ScanOptions& options, std::vector<ScanTask> tasks);
/// How many rows the scan gives. A file is read only if its metadata does not tell.
int64_t count_rows(const table::TableState& table, const ScanOptions& options);

/// The table, whose files can no longer be opened once `cancelled` returns true. That stops any read soon.
table::TableState cancellable(table::TableState table, std::function<bool()> cancelled);

BatchStream read_changelog(const table::TableState& table, const ChangelogOptions& options);
/// `name` is `snapshots`, `files` and so on. Throws NotFoundError, listing the names.
BatchStream read_metadata_table(const table::TableState& table, std::string_view name,
                                std::optional<int64_t> snapshot_id = std::nullopt);

}  // namespace bergy::api
