// Remembers what a driver's connection has read since its last commit, which a write may be computed from.
#pragma once

#include <map>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/identifier.h"

namespace bergy::sql {

/// Each query has seen the newest version of its time, so those of one table may have seen several. A later
/// read never takes the place of an earlier one, since the caller may still hold the earlier rows.
class EarlierReads {
 public:
  void add(const Identifier& name, const TableState& seen);
  bool has(const Identifier& name) const { return tables_.contains(name); }
  /// Throws ConflictError if a commit up to `table` could have changed what was read.
  void check(const Identifier& name, const TableState& table) const;
  /// Checks them, and makes them reads of the transaction that is at `table`.
  void hand_to(const Identifier& name, const TableState& table) const;
  void rename(const Identifier& from, const Identifier& to);
  void forget(const Identifier& name) { tables_.erase(name); }
  void clear() { tables_.clear(); }

 private:
  /// Each version has its reads. The oldest is first.
  std::map<Identifier, std::vector<TableState>> tables_;
};

}  // namespace bergy::sql
