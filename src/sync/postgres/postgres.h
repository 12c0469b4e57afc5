// Syncs from PostgreSQL, verifies such a sync, or removes its slot.
#pragma once

#include <string>

#include "bergy/sync.h"

namespace bergy::syncing {

SyncProgress sync_postgres(Catalog& catalog, const std::string& url, const Namespace& target,
                           const SyncOptions& options);

}  // namespace bergy::syncing
