#pragma once

#include "base/time/clock.h"
#include "table/evolve/expiry.h"
#include "table/transaction.h"

namespace bergy::table {

/// Stages an expiry that deletes no file.
inline void expire_snapshots(Transaction& transaction, int64_t older_than_ms) {
  transaction.edit("the expiry of snapshots", [older_than_ms, now = now_ms()](const TableState& table) {
    return choose_expired(*table.metadata, older_than_ms, std::nullopt, now);
  });
}

}  // namespace bergy::table
