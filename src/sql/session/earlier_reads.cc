#include "sql/session/earlier_reads.h"

#include "bergy/engine/carried_reads.h"

namespace bergy::sql {
namespace {

/// Each holds the table's metadata. Reads of further ones count as reads of the oldest, which can only find
/// more conflicts.
constexpr size_t kMostVersionsOfTable = 16;

}  // namespace

void EarlierReads::add(const Identifier& name, const TableState& seen) {
  if (!was_read(seen)) return;
  std::vector<TableState>& versions = tables_[name];
  if (!versions.empty() && versions.back().metadata_location == seen.metadata_location)
    return carry_reads(seen, versions.back());
  versions.push_back(seen);
  if (versions.size() <= kMostVersionsOfTable) return;
  carry_reads(versions[1], versions[0]);
  versions.erase(versions.begin() + 1);
}

void EarlierReads::check(const Identifier& name, const TableState& table) const {
  if (!has(name)) return;
  for (const TableState& seen : tables_.at(name)) require_reads_hold(seen, table);
}

void EarlierReads::hand_to(const Identifier& name, const TableState& table) const {
  if (!has(name)) return;
  check(name, table);
  for (const TableState& seen : tables_.at(name)) carry_reads(seen, table);
}

void EarlierReads::rename(const Identifier& from, const Identifier& to) {
  auto entry = tables_.extract(from);
  forget(to);
  if (entry) tables_.emplace(to, std::move(entry.mapped()));
}

}  // namespace bergy::sql
