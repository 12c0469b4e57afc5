// Compares the source's rows with the tables'.
#pragma once

#include "sync/postgres/copy/snapshot.h"
#include "sync/postgres/followed_tables.h"

namespace bergy::syncing::postgres {

/// The tables must stand at the snapshot. It notes what it finds of each, and throws Error if any row
/// differs.
void verify_tables(const Settings& settings, FollowedTables& tables, SourceSnapshot& snapshot);

}  // namespace bergy::syncing::postgres
