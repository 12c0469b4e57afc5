// Keeps in a table's backup the snapshots that its source has lost.
#pragma once

#include "bergy/engine/table_state.h"

namespace bergy::maintain {

/// Throws InvalidInputError if the copy has commits that are newer than all of the source's, as when the
/// source's catalog was restored from an old backup of its database.
void require_not_behind(const TableState& source, const TableState& copy);

/// Adds the copy's snapshots that `next` lacks, with the schemas, specs and statistics that they need. No
/// branch or tag leads to them. Warns if they are from before an erasure.
void keep_history(TableMetadata& next, const TableState& copy);

}  // namespace bergy::maintain
