// The tables that a sync follows: what the source has of each, and what has been handed on to be committed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/sync_source.h"
#include "sync/postgres/slot.h"
#include "sync/postgres/tables/position.h"

namespace bergy::syncing::postgres {

struct FollowedTable {
  Identifier target;
  /// As the catalog was last read.
  SourceTable source;
  /// False once the source has no such table, or it cannot be synced.
  bool is_present = true;

  /// These two are as they will be once all that has been handed on is committed.
  std::optional<Schema> stored;
  std::optional<TablePosition> position;

  /// Of the position that was last handed on, or found: a mark names it by the first, and the slot must not
  /// pass the second.
  uint32_t stored_digest = 0;
  Lsn needs_log_from = 0;

  /// Why it must be copied from its first row.
  std::optional<std::string> copy_cause;

  bool needs_copy() const { return is_present && (copy_cause || position->copy); }
  /// A change without rows that takes the table, and its columns, to `next`. It must then be handed on.
  TableChange move_to(TablePosition next);
};

class FollowedTables {
 public:
  /// All must outlast this. It makes the publication if there is none. `warned` has the warnings given so
  /// far.
  FollowedTables(const Settings& settings, Connection& connection, Slot& slot, FindSyncedTable find_table,
                 std::set<std::string>& warned);

  /// Reads the catalog as it is after these transactions, takes up new tables, and publishes just those
  /// that it follows.
  void refresh(std::span<const uint32_t> xids = {});
  /// Where the log ended at the last refresh.
  Lsn refreshed_at() const { return refreshed_at_; }

  /// The pointers last as long as this does.
  std::vector<FollowedTable*> present();
  bool needs_copy();

 private:
  using Members = std::map<Oid, Slot::Member>;

  void read_catalog(std::span<const uint32_t> xids, bool may_create_publication);
  /// Removes the tables that cannot be synced, or throws if they were asked for by name.
  void leave_out_obstructed(std::vector<SourceTable>& tables, const Members& members);
  void take_up(std::vector<SourceTable> tables);
  FollowedTable open(const SourceTable& source) const;
  void note_empty_partitions(FollowedTable& table);
  /// Of those that went while no sync ran.
  void warn_of_gone_tables();
  void warn_once(const std::string& message);

  const Settings& settings_;
  Connection& connection_;
  Slot& slot_;
  FindSyncedTable find_table_;
  std::set<std::string>& warned_;
  /// By their names in the target. None is ever removed, as a commit of it may be in flight.
  std::map<std::string, FollowedTable> tables_;
  Lsn refreshed_at_ = 0;
  bool has_started_ = false;
};

}  // namespace bergy::syncing::postgres
