// Runs create_changelog_view, which shows a table's changes as they are, as updates, or netted.
#include <ranges>
#include <set>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/schemas.h"
#include "bergy/error.h"
#include "sql/commands/procedure.h"
#include "table/evolve/refs.h"

namespace bergy::sql {
namespace {

/// The id of the snapshot that was current at `time`, as SQL; nothing if the table had none yet. It goes by
/// the log, since a snapshot that is made on a branch reaches the table only when it is published.
std::optional<std::string> current_at(const TableState& table, const std::string& option,
                                      const std::string& time) {
  const std::optional<int64_t> ms = parse_integer(time);
  if (!ms) throw InvalidInputError(formatted("{} takes milliseconds since 1970, not '{}'", option, time));
  const TableMetadata& metadata = *table.metadata;
  for (const SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    if (entry.timestamp_ms <= *ms) return quote_string(std::to_string(entry.snapshot_id));
  }

  const std::vector<const Snapshot*> ancestry = table::current_ancestry(metadata);
  if (ancestry.empty()) return std::nullopt;
  // Expiry cuts the log short. Each snapshot takes a sequence number, so they tell if none has expired.
  const bool is_log_whole = std::cmp_equal(metadata.last_sequence_number, metadata.snapshots.size());
  if (!ancestry.back()->parent_snapshot_id && (is_log_whole || *ms < ancestry.back()->timestamp_ms))
    return std::nullopt;
  throw InvalidInputError(
      formatted("the history of {} no longer reaches back to the {} {}, so changes could be missed; "
                "name a snapshot, or leave the option out",
                table.name, option, time));
}

/// The changes in the range that the options ask for, as a table in SQL.
std::string changes_in_range(const Arguments& arguments) {
  Properties range{{"start-snapshot-id", "NULL"}, {"end-snapshot-id", "NULL"}};
  std::set<std::string> sides;
  bool is_empty = false;
  if (const Value& options = arguments["options"]; !options.is_null()) {
    for (const Value& option : options.as_list()) {
      const std::string& key = option.as_list()[0].as_bytes();
      const bool is_time = key == "start-timestamp" || key == "end-timestamp";
      if (!is_time && !range.contains(key)) {
        throw UnsupportedError(
            formatted("there is no option {}; there are start-snapshot-id, end-snapshot-id, "
                      "start-timestamp and end-timestamp",
                      key));
      }
      const Value& value = option.as_list()[1];
      if (value.is_null()) continue;
      const std::string side = key.substr(0, key.find('-'));
      std::string& bound = range[side + "-snapshot-id"];
      if (!sides.insert(side).second)
        throw InvalidInputError(formatted("give {0}-snapshot-id or {0}-timestamp, not both", side));
      const std::optional<std::string> snapshot =
          is_time ? current_at(arguments.state(), key, value.as_bytes()) : quote_string(value.as_bytes());
      bound = snapshot.value_or("NULL");
      is_empty = is_empty || (!snapshot && side == "end");
    }
  }
  const Identifier table = arguments.table();
  return formatted("(FROM iceberg_changes({}, {}, {}){})",
                   quote_string(display_name(table.parent.levels) + "." + display_name(table.name)),
                   range["start-snapshot-id"], range["end-snapshot-id"], is_empty ? " LIMIT 0" : "");
}

/// As SQL, such as `"address"."zip"`.
std::string quoted_field_path(const Schema& schema, int32_t id) {
  std::vector<std::string> names;
  for (const Field* field : path_to_field(schema.fields, id)) names.push_back(quote_name(field->name));
  return join(names, ".");
}

/// Relabels a commit's DELETE and INSERT of one key as an update.
std::string with_updates(const Arguments& arguments, const std::string& changes) {
  const TableState table = arguments.state();
  const Schema& schema = table.metadata->schema();
  std::vector<std::string> keys;
  if (const Value& named = arguments["identifier_columns"]; !named.is_null()) {
    for (const Value& key : named.as_list()) {
      const std::string name = key.is_null() ? "" : key.as_bytes();
      const Field* field = schema.find(name);
      keys.push_back(field == nullptr ? quote_name(name) : quoted_field_path(schema, field->id));
    }
  } else {
    for (const int32_t id : schema.identifier_field_ids) keys.push_back(quoted_field_path(schema, id));
  }
  if (keys.empty())
    throw InvalidInputError("compute_updates needs identifier_columns, or identifier fields on the table");
  return formatted(
      "SELECT * REPLACE (CASE WHEN min(_change_type) OVER same_key = max(_change_type) OVER same_key THEN "
      "_change_type "
      "WHEN count(*) OVER same_key > 2 THEN error('several rows of one commit have the same identifier') "
      "WHEN _change_type = 'DELETE' THEN 'UPDATE_BEFORE' ELSE 'UPDATE_AFTER' END AS _change_type) "
      "FROM {} WINDOW same_key AS (PARTITION BY _change_ordinal, {})",
      changes, join(keys, ", "));
}

/// Cancels each row's inserts against its deletes, and keeps the latest of what is left.
std::string net_of(const Arguments& arguments, const std::string& changes) {
  const TableState table = arguments.state();
  std::vector<std::string> columns;
  for (const Field& field : table.metadata->schema().fields) columns.push_back(quote_name(field.name));
  return formatted(
      "SELECT * FROM {0} QUALIFY row_number() OVER (PARTITION BY {1}, _change_type ORDER BY _change_ordinal "
      "DESC) <= "
      "2 * count(*) OVER (PARTITION BY {1}, _change_type) - count(*) OVER (PARTITION BY {1})",
      changes, join(columns, ", "));
}

}  // namespace

Rows create_changelog_view(const Arguments& arguments) {
  const Identifier table = arguments.table();
  const std::string changes = changes_in_range(arguments);
  const Value& asked = arguments["compute_updates"];
  const bool updates = asked.is_null() ? !arguments["identifier_columns"].is_null() : asked.as_bool();
  const bool net = arguments["net_changes"] == Value(true);
  if (updates && net) throw InvalidInputError("net_changes cannot be combined with compute_updates");
  const std::string query = updates ? with_updates(arguments, changes)
                            : net   ? net_of(arguments, changes)
                                    : "FROM " + changes;

  const Value& given = arguments["changelog_view"];
  const std::string view = given.is_null() ? table.name + "_changes" : given.as_bytes();
  arguments.context().engine.run(formatted("CREATE OR REPLACE TEMP VIEW {} AS {}", quote_name(view), query));
  return {{view}};
}

}  // namespace bergy::sql
