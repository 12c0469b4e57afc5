// Reads the slot, and cuts it into batches of whole transactions.
//
// A copy is of a later moment than the other tables have reached. Until the log gets there, every change is
// hidden from readers, and then all the tables appear together. So none shows a transaction that another
// lacks.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <unordered_map>

#include "sync/postgres/log/table_log.h"
#include "sync/postgres/protocol/replication_stream.h"

namespace bergy::syncing::postgres {

struct ReadLimits {
  std::chrono::steady_clock::time_point deadline;
  int64_t most_bytes = 0;
  /// A batch has caught up once it has a transaction that commits here or later.
  Lsn goal = 0;
  /// In place of that, once it has all that commit before.
  bool is_goal_exact = false;
  bool stops_at_goal = false;
};

class LogReader {
 public:
  /// No table may need a copy. It begins at `from`. All that it is given must outlast it.
  LogReader(const Settings& settings, Connection& connection, const Slot& slot, FollowedTables& tables,
            Lsn from, const std::atomic<Lsn>& confirmed);

  /// Mostly one batch, but more for a transaction that is too large for one upsert. They have no `end`.
  /// None if a table turns out to need a copy; the reader is then spent, and has handed nothing on.
  std::deque<SourceBatch> read(const ReadLimits& limits);

  /// Where the next reader must begin.
  Lsn handed_on() const { return handed_on_; }
  /// Null before the first `read`.
  ReplicationStream* stream() { return stream_ ? &*stream_ : nullptr; }

 private:
  /// Thrown once a table has been given its `copy_cause`.
  struct Interrupted {};

  /// Runs `work` on the table, and turns CopyNeeded into Interrupted.
  template <typename Work>
  void on(TableLog& log, Work work);
  /// Null unless the table is followed.
  TableLog* find(Oid table);
  /// The same, and null if it has the present transaction.
  TableLog* find_lacking(Oid table);

  void open(int64_t batch_bytes);
  void refresh_catalog();
  bool has_reached_goal(const ReadLimits& limits) const;
  void find_missed_witnesses();
  void gather(const ReadLimits& limits, Lsn horizon);
  /// True if no transaction is then half read.
  bool take(std::string_view message, int64_t most_bytes);
  void take_relation(Relation relation);
  /// The rows that follow, as those of `root`, were written to this partition.
  void take_partition(Oid root, const Relation& partition);
  void take_row(std::string_view message, int64_t most_bytes);
  void spill();
  std::deque<SourceBatch> hand_on(bool is_hidden);

  const Settings& settings_;
  Connection& connection_;
  const Slot& slot_;
  FollowedTables& tables_;
  const std::atomic<Lsn>& confirmed_;
  std::optional<ReplicationStream> stream_;
  std::unordered_map<Oid, TableLog> logs_;

  /// Every transaction that committed before this has been read.
  Lsn position_;
  Lsn handed_on_;
  Lsn began_at_;
  /// The last that has been read whole.
  std::optional<Witness> last_;
  /// The tags of the tables' witnesses that are yet to come.
  std::set<int64_t> awaited_;
  std::optional<Begin> transaction_;
  /// Since the last change.
  std::vector<Relation> described_;
  RowChange change_;

  // Of the batch.
  int64_t bytes_ = 0;
  int64_t spilled_bytes_ = 0;
  std::optional<int64_t> commit_time_ms_;
  /// Transactions that may have altered a table.
  std::vector<uint32_t> describing_xids_;
};

}  // namespace bergy::syncing::postgres
