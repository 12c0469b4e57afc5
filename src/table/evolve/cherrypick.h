// Brings a staged snapshot's changes into `main`, by its id or its write-audit-publish id.
#pragma once

#include <cstdint>
#include <string>

#include "table/transaction.h"

namespace bergy::table {

/// Makes a direct child of the current snapshot current; applies any other append or dynamic overwrite
/// as a new snapshot. Throws InvalidInputError if its changes are in `main` already.
void cherrypick_snapshot(Transaction& transaction, int64_t snapshot_id);

/// Cherry-picks the one snapshot that was staged under the id.
void publish_changes(Transaction& transaction, const std::string& wap_id);

}  // namespace bergy::table
