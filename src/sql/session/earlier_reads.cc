#include "sql/session/earlier_reads.h"

#include "bergy/engine/carried_reads.h"

namespace bergy::sql {
namespace {

/// Each holds a version of the table's metadata. Further ones count as reads of the oldest version, which
/// can only find more conflicts.
constexpr size_t kMostQueriesOfTable = 16;

}  // namespace

void EarlierReads::add(const Identifier& name, const TableState& seen, const std::string& query) {
  if (!was_read(seen)) return;
  const Fingerprint text = fingerprint(query);
  std::vector<Query>& queries = tables_[name];
  std::erase_if(queries, [&](const Query& earlier) { return earlier.text == text; });
  queries.push_back({text, seen});
  if (queries.size() <= kMostQueriesOfTable) return;
  carry_reads(queries[1].seen, queries[0].seen);
  queries[0].text = {};
  queries.erase(queries.begin() + 1);
}

void EarlierReads::hand_to(const Identifier& name, const TableState& table) const {
  const auto entry = tables_.find(name);
  if (entry == tables_.end()) return;
  for (const Query& query : entry->second) {
    require_reads_hold(query.seen, table);
    carry_reads(query.seen, table);
  }
}

}  // namespace bergy::sql
