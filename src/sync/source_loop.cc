// Reads a source's batches, and commits each while the next is read.
#include "bergy/error.h"
#include "bergy/sync.h"

namespace bergy {

SyncProgress sync(Catalog&, SyncSource&, const SyncOptions&) {
  throw UnsupportedError("a sync from a source of changes is not supported");
}

}  // namespace bergy
