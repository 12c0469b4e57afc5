// Lets only the newest process of a sync commit to its tables.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "bergy/engine/table_state.h"
#include "bergy/transaction.h"

namespace bergy::syncing {

/// A table property names the process that holds the table. It only says who must stop: that no change lands
/// twice rests on the record of progress, which every catalog compares. One thread at a time.
class Fence {
 public:
  explicit Fence(std::string sync_name);

  /// Makes the transaction take the table over, unless this process has it. Throws SupersededError if a newer
  /// one has, and so does the commit.
  void guard(Transaction& transaction) const;
  /// A guarded transaction has been committed, so whoever has the table from now on has come later.
  void hold(const Identifier& table) { held_.insert(table); }

 private:
  void require_no_successor(const Identifier& name, const TableState& table) const;

  std::string sync_name_;
  std::string property_;
  int64_t started_us_;
  std::string token_;
  std::set<Identifier> held_;
};

}  // namespace bergy::syncing
