// Offers scans, counts, changelogs and metadata tables on a table's state, with no public handle.
#pragma once

#include <string_view>

#include "bergy/engine/planning.h"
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

/// How a changelog's deletes and inserts are paired, as in Spark's `create_changelog_view`.
struct ChangePairing {
  /// A commit's DELETE and INSERT of one key become `UPDATE_BEFORE` and `UPDATE_AFTER`.
  bool compute_updates = false;
  /// The key; the table's identifier fields if empty.
  std::vector<std::string> identifier_columns;
  /// Each row's inserts cancel its deletes, over all the commits.
  bool net_changes = false;
};
BatchStream read_changelog(const TableState& table, const ChangelogOptions& options,
                           const ChangePairing& pairing = {});

/// `snapshots`, `files` and so on.
std::vector<std::string> metadata_table_names();
/// `snapshot` matters to those that describe one snapshot. Throws NotFoundError, listing the names.
BatchStream read_metadata_table(const TableState& table, std::string_view name,
                                const SnapshotSelector& snapshot = {});

}  // namespace bergy
