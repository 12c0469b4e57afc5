// Proves that the slot still has every change that a table lacks, from the log that the table came from.
//
// A place in the log proves nothing. Anyone can move a slot, a restored catalog takes its tables back, and a
// restored server writes other changes at the same places. So a table also names a transaction that it has
// had, and the slot is never moved past that. After a restart the server must send it again, or the table is
// copied again.
#pragma once

#include <cstdint>

#include "sync/postgres/protocol/connection.h"

namespace bergy::syncing::postgres {

struct Witness {
  /// The transaction commits here at the latest.
  Lsn lsn = 0;
  /// That of its Begin, or of the token in it.
  int64_t tag = 0;

  bool operator==(const Witness&) const = default;
};

/// Why a table is copied again if its witness is not there.
inline constexpr const char* kOtherLog =
    "the server's log is not the one that the table was synced from, as after a restore or a failover";

/// A transaction of the sync's own, which changes no row. It is a witness where the application has made
/// none.
struct Token {
  /// It commits after this, and every transaction that had ended has committed before this.
  Lsn written_at = 0;
  Witness witness;
};

/// Also flushes the log, which the slot sees only as far as that.
Token write_token(Connection& connection);

}  // namespace bergy::syncing::postgres
