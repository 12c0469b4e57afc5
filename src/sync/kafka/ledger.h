// Knows which records each table has had, and so where to read from and what to store with a batch.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/stream_records.h"
#include "bergy/engine/sync_source.h"
#include "sync/kafka/position.h"

namespace bergy::syncing::kafka {

/// It takes each batch for committed, since after a failure the source starts again with a new one.
/// The tables are in one namespace, and are known by their own names.
class Ledger {
 public:
  struct Account {
    RecordTarget target;
    /// Absent if the sync has committed nothing to it.
    std::optional<Position> position;
    /// Its columns may have changed since they were asked for.
    bool is_stale = false;

    bool has_had(const StreamRecord& record) const {
      return position && record.offset < next_in(position->offsets, record.partition);
    }
  };

  struct Fallbacks {
    /// For a table that has no position.
    std::function<Offsets()> first;
    /// For one whose position is not in this topic, though that has its name. It is told why, and may throw.
    std::function<Offsets(const std::string& fault)> reset;
  };

  Ledger(FindSyncedTable find_table, Namespace parent, TopicIdentity topic, bool routes)
      : find_table_(std::move(find_table)),
        parent_(std::move(parent)),
        topic_(std::move(topic)),
        routes_(routes) {}

  /// Opens these tables, and any that their positions name. Gives the offsets from which none misses a
  /// record.
  Offsets resume(const std::vector<std::string>& names, const Fallbacks& fallbacks);

  /// Throws InvalidInputError if the table has the position of another source.
  Account& open(const std::string& name);
  const std::map<std::string, Account>& accounts() const { return accounts_; }

  /// The partition's log has lost its end, so all tables go on from that offset.
  void reset(size_t partition, const Offset& offset);
  /// It has lost what came before `first_kept`, so the tables that have not had all that go on from `offset`.
  /// Gives the offset from which no table misses a record.
  Offset skip_lost(size_t partition, int64_t first_kept, const Offset& offset);
  /// Whether every table must be in the next batch, since offsets have been moved.
  bool is_reset() const { return is_reset_; }

  /// Notes a batch, and gives the positions of its tables.
  std::vector<std::string> advance(const std::vector<std::string>& names, const Offsets& from,
                                   const Offsets& to);

 private:
  Account& load(const std::string& name);
  bool is_of_this_topic(const Account& account) const;
  std::optional<Offsets> resume_after(const Round& newest, const Fallbacks& fallbacks);

  FindSyncedTable find_table_;
  Namespace parent_;
  TopicIdentity topic_;
  bool routes_;
  std::map<std::string, Account> accounts_;
  /// Where a table that is built again begins.
  std::optional<Offsets> rebuilt_from_;
  bool is_reset_ = false;
  /// The offsets that the tables have stored count no longer.
  bool are_offsets_void_ = false;
};

}  // namespace bergy::syncing::kafka
