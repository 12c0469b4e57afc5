// Sends staged changes to the catalog, retries lost races, and finds out whether they landed.
#pragma once

#include <vector>

#include "table/commit/staged_table.h"

namespace bergy::table {

/// The one retry loop. Lands the tables' changes together, and ends their transactions whatever happens.
/// Throws as Transaction::commit.
void run_commit_loop(const std::vector<StagedTable*>& tables);

/// Whether a snapshot that was added to `base`, and that `current` lacks, cannot have landed and expired.
bool rules_out_expired_successor(const TableMetadata& base, const TableMetadata& current);

}  // namespace bergy::table
