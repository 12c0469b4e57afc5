// Reads tables with COPY, on several connections, as they were at one place in the log.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sync/postgres/rows/row_builder.h"
#include "sync/postgres/slot.h"

namespace bergy::syncing::postgres {

/// Some of a table's rows. Of a partitioned table, it has those pages of every partition.
struct Piece {
  int64_t first_page = 0;
  /// Absent for the last piece.
  std::optional<int64_t> end_page;
  /// A further condition in SQL, or empty.
  std::string condition;
};

struct TableSize {
  int64_t pages = 0;
  /// With the large values, which are stored apart.
  int64_t bytes = 0;

  int64_t pages_for(int64_t wanted_bytes) const;
};

struct MisfitRow {
  std::string cause;
  std::string record;
  uint32_t key_hash = 0;
};

/// It locks a table only while it reads a piece, so that it does not hold up ALTER TABLE. The server does not
/// keep a snapshot right across that: before trusting a piece, ask `has_same_pages` of the catalog as it is
/// then.
class SourceSnapshot {
 public:
  /// Waits for the transactions that are writing now to end.
  SourceSnapshot(const Settings& settings, const Slot& slot);

  /// It has just the transactions that committed before this.
  Lsn lsn() const { return lsn_; }
  /// Every transaction before this one had ended.
  int64_t oldest_xid() const { return oldest_xid_; }
  /// Null if it had no such table.
  const SourceTable* find(const TableName& name) const;
  /// How many pieces to read at once.
  static size_t readers();

  TableSize size_of(const SourceTable& table);
  /// Any number of threads may call it.
  void read(const SourceTable& table, const Piece& piece, const std::function<void(RowChunk)>& take_rows,
            const std::function<void(MisfitRow)>& take_misfit);
  /// Throws SourceUnavailableError if the snapshot has been lost with its connection.
  void check_alive() { holder_.check_alive(); }

 private:
  /// Runs `work` in a transaction that has the snapshot.
  void with_reader(const std::function<void(Connection&)>& work);

  std::string url_;
  Connection holder_;
  std::string exported_name_;
  Lsn lsn_ = 0;
  int64_t oldest_xid_ = 0;
  std::vector<SourceTable> tables_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace bergy::syncing::postgres
