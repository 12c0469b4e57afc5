// Streams the rows that a range of snapshots inserted and deleted.
#pragma once

#include "bergy/engine/scans.h"
#include "bergy/scan.h"
#include "rows/read/table_reader.h"

namespace bergy::rows {

/// The rows that each snapshot in the range deleted and inserted, oldest snapshot first. Compaction is no
/// change, and nor is a row that a snapshot only copied to another file. No file is read before the first
/// batch is pulled. Throws NotFoundError, or InvalidInputError if the start is no ancestor of the end.
RowStream changes_of(const TableState& table, const ChangelogOptions& options,
                     const ChangePairing& pairing = {});

}  // namespace bergy::rows
