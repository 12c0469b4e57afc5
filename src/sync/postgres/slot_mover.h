// Moves the slot as far as the tables' witnesses allow, and finds the tables that it has left behind.
//
// A quiet table makes no snapshot, so its witness would hold the slot back for ever. Now and then a mark says
// which positions are as good as a newer witness. That stays true wherever the mark is found, so one serves
// all the tables. It is a property of two of them, in case one is dropped.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "sync/postgres/followed_tables.h"

namespace bergy::syncing::postgres {

class SlotMover {
 public:
  /// The slot stands at `confirmed`, and `start` has just been written. Gives a `copy_cause` to each table
  /// that cannot go on from there. All must outlast this.
  SlotMover(const Settings& settings, Connection& connection, FollowedTables& tables, Lsn confirmed,
            const Token& start);

  /// The `end` for a batch of the log that was read up to `handed_on`. `is_last` is for one that may be.
  std::string end_of_batch(Lsn handed_on, bool is_last);

 private:
  using Clock = std::chrono::steady_clock;

  void write_token_if_due(const Witness& newest, Lsn handed_on);

  Connection& connection_;
  FollowedTables& tables_;
  Clock::duration patience_;
  Clock::time_point marked_at_ = Clock::now();
  Lsn last_token_;
  Witness newest_;
  Clock::time_point newest_since_ = Clock::now();
};

/// Call it once the batch is committed, on any thread. Stores its mark, if it has one, and gives where the
/// slot may then stand; nothing for an empty `end`.
std::optional<Lsn> settle_batch(const Settings& settings, const std::string& end);

}  // namespace bergy::syncing::postgres
