// Remembers what queries read before a transaction's first write, which may have been computed from them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes/fingerprint.h"
#include "bergy/engine/table_state.h"
#include "bergy/identifier.h"

namespace bergy::sql {

/// Each query has seen the newest version of its time, so those of one table may have seen several.
class EarlierReads {
 public:
  /// It takes the place of an earlier run of the same query.
  void add(const Identifier& name, const TableState& seen, const std::string& query);
  /// Makes them reads of the transaction that is at `table`. Throws ConflictError if one no longer holds.
  void hand_to(const Identifier& name, const TableState& table) const;
  void forget(const Identifier& name) { tables_.erase(name); }
  void clear() { tables_.clear(); }

 private:
  struct Query {
    /// Zeros once it stands for several.
    Fingerprint text;
    TableState seen;
  };

  /// The oldest first.
  std::map<Identifier, std::vector<Query>> tables_;
};

}  // namespace bergy::sql
