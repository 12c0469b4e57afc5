#include "sync/postgres/followed_tables.h"

#include "base/bytes/fingerprint.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/table.h"
#include "sync/positions.h"
#include "sync/postgres/origin.h"
#include "sync/postgres/synchronous_standbys.h"
#include "sync/postgres/tables/alteration.h"
#include "sync/postgres/tables/system_catalog.h"

namespace bergy::syncing::postgres {
namespace {

/// A rollback takes the position back, but the slot has let go of the changes since.
bool was_rolled_back(const Table& table, int64_t since_ms) {
  const TableState state = state_of(table);
  const Snapshot* previous = nullptr;
  for (const SnapshotLogEntry& entry : state.metadata->snapshot_log) {
    const Snapshot* snapshot = state.metadata->find_snapshot(entry.snapshot_id);
    if (snapshot == nullptr) continue;
    if (previous != nullptr && snapshot->sequence_number < previous->sequence_number &&
        entry.timestamp_ms > since_ms)
      return true;
    previous = snapshot;
  }
  return false;
}

void note_stored_position(FollowedTable& table, std::string_view bytes) {
  table.stored_digest = static_cast<uint32_t>(fingerprint(bytes).low);
  table.needs_log_from = std::min(table.position->lsn, table.position->witnesses.at(0).lsn);
}

std::string describe_gone(const TableName& source, const Identifier& target) {
  return formatted("{} is synced no longer, and {} stays as it is", source.to_string(), target.to_string());
}

/// A table that is not synced must not stop the sync, whatever is wrong with it.
std::optional<TablePosition> position_if_readable(const Settings& settings, const Identifier& name) try {
  const SyncedTable table = synced_table_of(state_of(settings.catalog.load_table(name)), settings.sync_name);
  return table.position ? decode_position(*table.position) : std::nullopt;
} catch (const CancelledError&) {
  throw;
} catch (const Error&) {
  return std::nullopt;
}

void require_distinct_names(const std::vector<SourceTable>& tables) {
  std::map<std::string, const TableName*> names;
  for (const SourceTable& table : tables) {
    const auto [first, is_new] = names.emplace(table.name.name, &table.name);
    if (is_new) continue;
    throw InvalidInputError(
        formatted("{} and {} would go to one table. Choose one with `options.tables`, and sync the other to "
                  "another namespace",
                  first->second->to_string(), table.name.to_string()));
  }
}

}  // namespace

TableChange FollowedTable::move_to(TablePosition next) {
  TableChange change{.table = target, .is_partial = next.is_hidden, .position = encode_position(next)};
  if (stored) {
    Alteration alteration =
        plan_alteration(target, *stored, position ? &position->table : nullptr, next.table);
    change.alter = std::move(alteration.apply);
    stored = std::move(alteration.schema);
  } else {
    change.definition = definition_of(next.table);
    stored = change.definition->schema;
  }
  position = std::move(next);
  note_stored_position(*this, change.position);
  return change;
}

FollowedTables::FollowedTables(const Settings& settings, Connection& connection, Slot& slot,
                               FindSyncedTable find_table, std::set<std::string>& warned)
    : settings_(settings),
      connection_(connection),
      slot_(slot),
      find_table_(std::move(find_table)),
      warned_(warned) {
  read_catalog({}, true);
  if (settings_.tables.empty()) warn_of_gone_tables();
  has_started_ = true;
}

void FollowedTables::refresh(std::span<const uint32_t> xids) { read_catalog(xids, false); }

void FollowedTables::read_catalog(std::span<const uint32_t> xids, bool may_create_publication) {
  refuse_to_be_synchronous_standby(connection_);
  begin_reading_after(connection_, xids);
  std::vector<SourceTable> tables = read_source_tables(connection_, settings_.tables);
  const std::optional<Members> published = slot_.members(connection_);
  refreshed_at_ = parse_lsn(connection_.run("COMMIT; SELECT pg_current_wal_insert_lsn()").at(0)[0]);
  if (!published && !may_create_publication)
    throw SourceUnavailableError(formatted("the publication {} has been dropped", slot_.name()));

  Members members = published.value_or(Members());
  leave_out_obstructed(tables, members);
  require_distinct_names(tables);
  if (!published && tables.empty()) throw InvalidInputError("the database has no table that can be synced");
  for (SourceTable& table : tables) {
    if (const auto member = members.extract(table.oid)) table.membership = member.mapped().membership;
  }
  take_up(std::move(tables));

  std::vector<const SourceTable*> unpublished;
  for (const FollowedTable* table : present()) {
    if (table->source.membership.empty()) unpublished.push_back(&table->source);
  }
  if (!published) slot_.create_publication(unpublished);
  for (const auto& [oid, member] : members) slot_.unpublish(member);
  if (unpublished.empty()) return;
  slot_.publish(unpublished);
  read_catalog(xids, false);
}

void FollowedTables::leave_out_obstructed(std::vector<SourceTable>& tables, const Members& members) {
  std::string refusals;
  const auto refuse = [&](const TableName& name, const std::string& obstacle) {
    refusals += formatted("{}cannot sync {}: {}", refusals.empty() ? "" : "\n", name.to_string(), obstacle);
  };
  for (const TableName& name : settings_.tables) {
    if (std::ranges::find(tables, name, &SourceTable::name) == tables.end())
      refuse(name, "there is no such table");
  }
  for (const SourceTable& table : tables) {
    if (table.obstacle.empty()) continue;
    if (settings_.tables.empty()) {
      warn_once(formatted("{} is not synced: {}", table.name.to_string(), table.obstacle));
      continue;
    }
    refuse(table.name, table.obstacle);
    // If it has lost its key, the application cannot update it for as long as it is published.
    if (members.contains(table.oid)) slot_.unpublish(members.at(table.oid));
  }
  if (!refusals.empty()) throw InvalidInputError(refusals);
  std::erase_if(tables, [](const SourceTable& table) { return !table.obstacle.empty(); });
}

void FollowedTables::take_up(std::vector<SourceTable> tables) {
  std::set<std::string> names;
  for (SourceTable& source : tables) {
    for (const std::string& column : source.unpublished_columns) {
      warn_once(
          formatted("the generated column '{}' of {} is not synced, since the server does not publish it",
                    column, source.name.to_string()));
    }
    const std::string name = source.name.name;
    names.insert(name);
    if (!tables_.contains(name)) tables_.emplace(name, open(source));
    FollowedTable& table = tables_.at(name);
    if (!std::exchange(table.is_present, true)) table.copy_cause = "it is back";
    table.source = std::move(source);
    note_empty_partitions(table);
  }
  for (auto& [name, table] : tables_) {
    if (names.contains(name) || !std::exchange(table.is_present, false)) continue;
    const std::string message = describe_gone(table.source.name, table.target);
    warned_.insert(message);
    warn(message);
  }
}

void FollowedTables::warn_of_gone_tables() {
  const Catalog& catalog = settings_.catalog;
  const auto list = [&] {
    return catalog.namespace_exists(settings_.target) ? catalog.list_tables(settings_.target)
                                                      : std::vector<Identifier>();
  };
  for (const Identifier& name : unless_forbidden(list)) {
    if (tables_.contains(name.name)) continue;
    const std::optional<TablePosition> position = position_if_readable(settings_, name);
    if (position && position->table.membership.starts_with(slot_.database_mark()))
      warn_once(describe_gone({position->table.name.schema, name.name}, name));
  }
}

FollowedTable FollowedTables::open(const SourceTable& source) const {
  FollowedTable table{.target = {settings_.target, source.name.name}};
  // Before, since finding a table stops its older process; and after, since that may just have created it.
  require_same_origin(settings_, slot_.database_mark(), source);
  const std::optional<SyncedTable> found = find_table_(table.target);
  if (found) table.stored = found->schema;
  if (found && found->position) table.position = decode_position(*found->position);
  if (table.position) note_stored_position(table, *found->position);
  if (table.position && table.position->table.membership != source.membership)
    require_same_origin(settings_, slot_.database_mark(), source);
  if (!table.position) {
    if (found && !settings_.catalog.load_table(table.target).scan().plan_files().empty()) {
      throw AlreadyExistsError(
          formatted("cannot sync {}: {} has rows that are not from this sync. Drop or rename it",
                    source.name.to_string(), table.target.to_string()));
    }
    table.copy_cause = "it is new";
  } else if (has_started_) {
    table.copy_cause = "it is back";
  } else if (table.position->is_torn) {
    table.copy_cause = "the last run ended inside a large transaction";
  } else if (was_rolled_back(settings_.catalog.load_table(table.target), table.position->copied_at_ms)) {
    table.copy_cause = table.target.to_string() + " was rolled back";
  }
  return table;
}

void FollowedTables::note_empty_partitions(FollowedTable& table) {
  if (!table.position || table.copy_cause) return;
  for (Partition& partition : table.source.partitions) {
    if (partition.began_empty || !partition.has_first_file ||
        table.position->table.find_partition(partition.oid) != nullptr)
      continue;
    // One that VACUUM has emptied may have logged rows, and then lost them while it was detached.
    const std::string query = formatted(
        "SELECT FROM pg_class WHERE oid = {} AND pg_relation_size(oid) = 0 AND reltuples < 0", partition.oid);
    partition.began_empty = !connection_.run(query).empty();
  }
}

void FollowedTables::warn_once(const std::string& message) {
  if (warned_.insert(message).second) warn(message);
}

std::vector<FollowedTable*> FollowedTables::present() {
  std::vector<FollowedTable*> tables;
  for (auto& [name, table] : tables_) {
    if (table.is_present) tables.push_back(&table);
  }
  return tables;
}

bool FollowedTables::needs_copy() { return std::ranges::any_of(present(), &FollowedTable::needs_copy); }

}  // namespace bergy::syncing::postgres
