// What a table's commit records of how far it has followed PostgreSQL.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "sync/postgres/tables/source_table.h"
#include "sync/postgres/witness.h"

namespace bergy::syncing::postgres {

/// The catalog is ahead of the log, so rows may still come that have these columns, or lack them.
struct RecentColumns {
  /// Columns from this number on were added.
  int first_added = 0;
  /// Their types, by their numbers.
  std::map<int, Oid> dropped;
  /// Later rows have the catalog's columns.
  Lsn until = 0;
};

struct CopyProgress {
  static constexpr int64_t kPastLastPage = INT64_MAX;

  int64_t next_page = 0;
  /// Every transaction before this one had ended when the copy began.
  int64_t oldest_xid = 0;
};

struct TablePosition {
  SourceTable table;
  /// The table has the transactions that committed before this, or will once its copy is whole.
  Lsn lsn = 0;
  /// In order, and at least one: the last transaction that it has passed, or else a token for each snapshot
  /// of its copy that the log has yet to show.
  std::vector<Witness> witnesses;
  std::optional<RecentColumns> recent;

  /// While a copy is under way.
  std::optional<CopyProgress> copy;
  /// After a copy that was resumed here: the table has the rows of that moment, and also some that had been
  /// deleted since `lsn`.
  Lsn resumed_at = 0;
  int64_t copied_at_ms = 0;

  /// Readers do not see this commit yet.
  bool is_hidden = false;
  /// It has a part of a transaction, which cannot be taken up again.
  bool is_torn = false;

  /// The table has that transaction, and all before it. What follows may differ in another log.
  void pass(const Witness& transaction) { lsn = std::max(lsn, transaction.lsn + 1); }

  /// Notes that the table lacks the row of the key with this hash.
  void note_rejected(uint32_t key_hash);
  bool may_have_rejected(uint32_t key_hash) const;
  std::set<uint32_t> rejected_keys;
};

std::string encode_position(const TablePosition& position);
/// Nothing if it is not the position of a sync from PostgreSQL.
std::optional<TablePosition> decode_position(std::string_view bytes);

/// `row` has a value for each of `columns`. It is the same in a copy and in the log.
uint32_t hash_of_key(const SourceTable& table, const std::vector<Column>& columns,
                     std::span<const Datum> row);

}  // namespace bergy::syncing::postgres
