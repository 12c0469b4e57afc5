#include "sync/folder.h"

#include "bergy/error.h"

namespace bergy::syncing {

SyncProgress sync_folder(Catalog&, const std::string&, const Identifier&, const SyncOptions&) {
  throw UnsupportedError("a sync from a folder is not supported");
}

}  // namespace bergy::syncing
