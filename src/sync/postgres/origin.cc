#include "sync/postgres/origin.h"

#include "bergy/engine/table_state.h"
#include "bergy/table.h"
#include "bergy/transaction.h"
#include "sync/positions.h"
#include "sync/postgres/tables/position.h"
#include "sync/postgres/tables/system_catalog.h"

namespace bergy::syncing::postgres {
namespace {

/// It has the mark of the database, and the schema, that may replace the table's rows.
std::string successor_property(const Settings& settings) {
  return position_name(settings.sync_name) + ".successor";
}

bool is_foreign(const Settings& settings, const Table& target, const std::string& database_mark,
                const SourceTable& source) {
  const TableState state = state_of(target);
  const std::optional<std::string> bytes = synced_table_of(state, settings.sync_name).position;
  const std::optional<TablePosition> position = bytes ? decode_position(*bytes) : std::nullopt;
  if (!position) return false;
  const SourceTable& earlier = position->table;
  // A table may be made anew in its schema, or be moved to another.
  const bool is_same_table = earlier.name.schema == source.name.schema || earlier.oid == source.oid;
  if (is_same_table && earlier.membership.starts_with(database_mark)) return false;
  const Properties properties = target.properties();
  const auto successor = properties.find(successor_property(settings));
  return successor == properties.end() || successor->second != database_mark + source.name.schema;
}

}  // namespace

std::string read_database_mark(const Settings& settings, Connection& connection) {
  Connection replication(settings.url, Connection::Use::kReplication);
  return formatted("{}/{}/", replication.run("IDENTIFY_SYSTEM").at(0)[0],
                   connection.run("SELECT oid FROM pg_database WHERE datname = current_database()").at(0)[0]);
}

void require_same_origin(const Settings& settings, const std::string& database_mark,
                         const SourceTable& table) {
  const Identifier name{settings.target, table.name.name};
  const std::optional<Table> target = load_if_exists(settings.catalog, name);
  if (!target || !is_foreign(settings, *target, database_mark, table)) return;
  throw AlreadyExistsError(formatted(
      "cannot sync {}: {} is synced from another database or schema. Sync this one to another namespace. Or, "
      "if it takes the other's place, as after a restore, run once with `options.drop_slot`: the "
      "next run then replaces the rows",
      table.name.to_string(), name.to_string()));
}

bool hand_over_targets(const Settings& settings, Connection& connection) {
  begin_reading_after(connection, {});
  const std::vector<SourceTable> tables = read_source_tables(connection, settings.tables);
  connection.run("COMMIT");
  std::optional<std::string> mark;
  bool has_handed_over = false;
  for (const SourceTable& table : tables) {
    const Identifier name{settings.target, table.name.name};
    std::optional<Table> target = load_if_exists(settings.catalog, name);
    if (!target) continue;
    if (!mark) mark = read_database_mark(settings, connection);
    if (!is_foreign(settings, *target, *mark, table)) continue;
    target->transaction()
        .set_properties({{successor_property(settings), *mark + table.name.schema}})
        .commit();
    settings.note(formatted("{} has the rows of another database or schema, which the next run will replace",
                            name.to_string()));
    has_handed_over = true;
  }
  return has_handed_over;
}

}  // namespace bergy::syncing::postgres
