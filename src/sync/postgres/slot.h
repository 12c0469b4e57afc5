// What a sync keeps in the server: a replication slot, and a publication of the same name.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "bergy/engine/sync_source.h"
#include "sync/postgres/protocol/connection.h"
#include "sync/postgres/settings.h"

namespace bergy::syncing::postgres {

class SlotInUseError : public SourceUnavailableError {
 public:
  using SourceUnavailableError::SourceUnavailableError;
};

/// While it lives, no other process can use them.
class Slot {
 public:
  struct Member {
    /// See SourceTable::membership.
    std::string membership;
    std::string table_sql;
  };

  struct State {
    /// The server has let go of log that the slot needed.
    bool is_lost = false;
    Lsn confirmed = 0;
  };

  /// Both must outlast this. Throws SlotInUseError if another process has the slot.
  Slot(const Settings& settings, Connection& connection);

  const std::string& name() const { return name_; }

  /// Throws, with the statement that mends it, unless the server and the role can replicate.
  void check_server();
  /// Known after `check_server`.
  const std::string& database_mark() const { return database_mark_; }

  /// Nothing if there is no slot.
  std::optional<State> state() const;
  void create();
  /// These two say whether there was one.
  bool drop();
  bool drop_publication();

  /// By their oids; nothing if there is no publication. Throws if it would leave any change out.
  std::optional<std::map<Oid, Member>> members(Connection& reader) const;
  void create_publication(std::span<const SourceTable* const> tables);
  void publish(std::span<const SourceTable* const> tables);
  /// The slot must not move on while a table that is not synced keeps its membership, so this may throw.
  void unpublish(const Member& member);

 private:
  std::string publication_options() const;
  /// False if the role has no right to.
  bool alter_publication(const std::string& statements);

  const Settings& settings_;
  Connection& connection_;
  std::string name_;
  std::string database_mark_;
};

/// Runs a statement that makes a slot, and says what to do if none is free.
ResultRow create_slot_with(Connection& connection, const std::string& statement);

}  // namespace bergy::syncing::postgres
