// Sets records that do not fit aside in a table, each once.
#pragma once

#include <span>

#include "bergy/engine/sync_source.h"
#include "bergy/sync.h"

namespace bergy::syncing {

TableDefinition rejects_definition();
/// Throws InvalidInputError unless it has those columns.
void require_table_of_rejects(const Table& table);

/// Stages those that the table has not got. A record is read again after a crash if its own table has not
/// moved past it, so each has an id that comes from what it is.
void add_rejects(Transaction& transaction, std::span<const RejectedRecord> records,
                 const SyncOptions& options);

}  // namespace bergy::syncing
