// Lets a transaction depend on reads that were made before it began, of earlier versions of its table.
#pragma once

#include "bergy/engine/table_state.h"

// Each TableState here is that of a transaction, which may be over.
namespace bergy {

bool was_read(const TableState& table);

/// Counts the reads of `from` as reads of `to`, too.
void carry_reads(const TableState& from, const TableState& to);

/// Throws ConflictError if a commit between the two versions could have changed what was read of the first.
void require_reads_hold(const TableState& earlier, const TableState& now);

}  // namespace bergy
