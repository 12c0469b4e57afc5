// Undoes one earlier snapshot with a new one, and keeps the changes that came after it.
#pragma once

#include <cstdint>

#include "table/transaction.h"

namespace bergy::table {

/// Stages a snapshot that removes the files that an ancestor of the current snapshot added, and restores
/// those that it removed, with their old sequence numbers and row ids.
/// Throws InvalidInputError, naming a later snapshot, if that one changed any of the same files' rows.
void revert_snapshot(Transaction& transaction, int64_t snapshot_id);

}  // namespace bergy::table
