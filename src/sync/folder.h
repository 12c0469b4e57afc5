// Loads the files that appear in a folder, each once.
#pragma once

#include <string>

#include "bergy/sync.h"

namespace bergy::syncing {

SyncProgress sync_folder(Catalog& catalog, const std::string& source, const Identifier& table,
                         const SyncOptions& options);

}  // namespace bergy::syncing
