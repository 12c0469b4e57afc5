#include <algorithm>
#include <format>
#include <map>

#include "api/access.h"
#include "bergy/error.h"
#include "format/calendar.h"
#include "format/schema.h"
#include "format/text.h"
#include "sql/commands/commands.h"
#include "sql/commands/procedure.h"
#include "table/evolve/refs.h"
#include "table/properties.h"

namespace bergy::sql {
namespace {

/// Commits the steps, and gives the current snapshot before and after.
Rows move_main(const Arguments& arguments, ManageSnapshots steps) {
  Value previous = arguments.head();
  steps.commit();
  return {{std::move(previous), arguments.head()}};
}

Rows rollback_to_snapshot(const Arguments& arguments) {
  return move_main(arguments,
                   arguments.snapshots().rollback_to_snapshot(arguments["snapshot_id"].as_integer()));
}

Rows rollback_to_timestamp(const Arguments& arguments) {
  const auto milliseconds = format::floor_div<int64_t>(arguments["timestamp"].as_integer(), 1000);
  return move_main(arguments, arguments.snapshots().rollback_to_timestamp(milliseconds));
}

Rows set_current_snapshot(const Arguments& arguments) {
  const Value& ref = arguments["ref"];
  if (ref.is_null() == arguments["snapshot_id"].is_null()) {
    throw InvalidInputError("set_current_snapshot takes either snapshot_id or ref");
  }
  const Value id = ref.is_null() ? arguments["snapshot_id"] : arguments.head(ref.as_bytes());
  if (id.is_null()) {
    throw NotFoundError(
        std::format("{} has no branch or tag {}", arguments.table().to_string(), ref.as_bytes()));
  }
  return move_main(arguments, arguments.snapshots().set_current_snapshot(id.as_integer()));
}

Rows cherrypick_snapshot(const Arguments& arguments) {
  arguments.snapshots().cherrypick_snapshot(arguments["snapshot_id"].as_integer()).commit();
  return {{arguments["snapshot_id"], arguments.head()}};
}

Rows revert_snapshot(const Arguments& arguments) {
  arguments.snapshots().revert_snapshot(arguments["snapshot_id"].as_integer()).commit();
  return {{arguments["snapshot_id"], arguments.head()}};
}

Rows publish_changes(const Arguments& arguments) {
  const table::TableState before = arguments.state();
  const std::string& wap_id = arguments["wap_id"].as_bytes();
  arguments.snapshots().publish_changes(wap_id).commit();
  const auto& snapshots = before.metadata->snapshots;
  const auto staged = std::ranges::find_if(snapshots, [&](const auto& snapshot) {
    return table::find_property(snapshot->summary, "wap.id") == wap_id;
  });
  return {{staged == snapshots.end() ? Value() : Value((*staged)->snapshot_id), arguments.head()}};
}

Rows fast_forward(const Arguments& arguments) {
  const std::string& branch = arguments["branch"].as_bytes();
  Value previous = arguments.head(branch);
  arguments.snapshots().fast_forward(branch, arguments["to"].as_bytes()).commit();
  return {{branch, std::move(previous), arguments.head(branch)}};
}

Rows ancestors_of(const Arguments& arguments) {
  const table::TableState table = arguments.state();
  const Value start = arguments["snapshot_id"].is_null() ? arguments.head() : arguments["snapshot_id"];
  if (start.is_null()) return {};
  Rows rows;
  for (const Snapshot* snapshot : table.metadata->ancestry(start.as_integer())) {
    rows.push_back({snapshot->snapshot_id, snapshot->timestamp_ms});
  }
  if (rows.empty()) throw NotFoundError(std::format("{} has no snapshot {}", table.name, start.as_integer()));
  return rows;
}

Rows register_table(const Arguments& arguments) {
  Workspace& workspace = arguments.context().workspace;
  workspace.require_no_transaction("register_table");
  const table::TableState table = api::state_of(
      workspace.catalog().register_table(arguments.table(), arguments["metadata_file"].as_bytes()));
  const Snapshot* current = table.metadata->current_snapshot();
  if (current == nullptr) return {{Value(), Value(), Value()}};
  const auto total = [&](std::string_view key) {
    const std::optional<int64_t> count =
        format::parse_integer(table::string_property(current->summary, key, ""));
    return count ? Value(*count) : Value();
  };
  return {{current->snapshot_id, total("total-records"), total("total-data-files")}};
}

/// The id of the newest ancestor of the current snapshot that is no later than `time`, as SQL.
std::string ancestor_at(const table::TableState& table, const std::string& option, const std::string& time) {
  const std::optional<int64_t> ms = format::parse_integer(time);
  if (!ms) throw InvalidInputError(std::format("{} takes milliseconds since 1970, not '{}'", option, time));
  for (const Snapshot* snapshot : table::current_ancestry(*table.metadata)) {
    if (snapshot->timestamp_ms <= *ms) return quote_string(std::to_string(snapshot->snapshot_id));
  }
  if (option == "start-timestamp") return "NULL";
  throw InvalidInputError(std::format("{} has no snapshot as old as the {} {}", table.name, option, time));
}

/// The snapshots after and up to which the options ask for changes, as SQL.
std::string changelog_range(const Arguments& arguments) {
  Properties range{{"start-snapshot-id", "NULL"}, {"end-snapshot-id", "NULL"}};
  if (const Value& options = arguments["options"]; !options.is_null()) {
    for (const Value& option : options.as_list()) {
      const std::string& key = option.as_list()[0].as_bytes();
      const bool is_time = key == "start-timestamp" || key == "end-timestamp";
      if (!is_time && !range.contains(key)) {
        throw UnsupportedError(
            std::format("there is no option {}; there are start-snapshot-id, end-snapshot-id, "
                        "start-timestamp and end-timestamp",
                        key));
      }
      const Value& value = option.as_list()[1];
      if (value.is_null()) continue;
      const std::string side = key.substr(0, key.find('-'));
      std::string& bound = range[side + "-snapshot-id"];
      if (bound != "NULL")
        throw InvalidInputError(std::format("give {0}-snapshot-id or {0}-timestamp, not both", side));
      bound =
          is_time ? ancestor_at(arguments.state(), key, value.as_bytes()) : quote_string(value.as_bytes());
    }
  }
  return range["start-snapshot-id"] + ", " + range["end-snapshot-id"];
}

/// As SQL, such as `"address"."zip"`.
std::string quoted_field_path(const Schema& schema, int32_t id) {
  std::vector<std::string> names;
  for (const Field* field : format::path_to_field(schema.fields, id))
    names.push_back(quote_name(field->name));
  return format::join(names, ".");
}

/// Relabels a commit's DELETE and INSERT of one key as an update.
std::string with_updates(const Arguments& arguments, const std::string& changes) {
  const table::TableState table = arguments.state();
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
  return std::format(
      "SELECT * REPLACE (CASE WHEN min(_change_type) OVER same_key = max(_change_type) OVER same_key THEN "
      "_change_type "
      "WHEN count(*) OVER same_key > 2 THEN error('several rows of one commit have the same identifier') "
      "WHEN _change_type = 'DELETE' THEN 'UPDATE_BEFORE' ELSE 'UPDATE_AFTER' END AS _change_type) "
      "FROM {} WINDOW same_key AS (PARTITION BY _change_ordinal, {})",
      changes, format::join(keys, ", "));
}

/// Cancels each row's inserts against its deletes, and keeps the latest of what is left.
std::string net_of(const Arguments& arguments, const std::string& changes) {
  const table::TableState table = arguments.state();
  std::vector<std::string> columns;
  for (const Field& field : table.metadata->schema().fields) columns.push_back(quote_name(field.name));
  return std::format(
      "SELECT * FROM {0} QUALIFY row_number() OVER (PARTITION BY {1}, _change_type ORDER BY _change_ordinal "
      "DESC) <= "
      "2 * count(*) OVER (PARTITION BY {1}, _change_type) - count(*) OVER (PARTITION BY {1})",
      changes, format::join(columns, ", "));
}

Rows create_changelog_view(const Arguments& arguments) {
  const Identifier table = arguments.table();
  const std::string changes =
      std::format("iceberg_changes({}, {})",
                  quote_string(display_name(table.parent.levels) + "." + display_name(table.name)),
                  changelog_range(arguments));
  const Value& asked = arguments["compute_updates"];
  const bool updates = asked.is_null() ? !arguments["identifier_columns"].is_null() : asked.as_bool();
  const bool net = arguments["net_changes"] == Value(true);
  if (updates && net) throw InvalidInputError("net_changes cannot be combined with compute_updates");
  const std::string query = updates ? with_updates(arguments, changes)
                            : net   ? net_of(arguments, changes)
                                    : "FROM " + changes;

  const Value& given = arguments["changelog_view"];
  const std::string view = given.is_null() ? table.name + "_changes" : given.as_bytes();
  arguments.context().engine.run(
      std::format("CREATE OR REPLACE TEMP VIEW {} AS {}", quote_name(view), query));
  return {{view}};
}

/// Names, parameters and results are Spark's.
std::vector<Procedure> procedures() {
  using namespace parameters;
  const Field table = required(text("table"));
  const Field snapshot = number("snapshot_id");
  const Field current = number("current_snapshot_id");
  const std::vector moved{number("previous_snapshot_id"), current};
  const std::vector applied{number("source_snapshot_id"), current};
  return {
      {"ancestors_of", {table, snapshot}, {snapshot, number("timestamp")}, ancestors_of},
      {"cherrypick_snapshot", {table, required(snapshot)}, applied, cherrypick_snapshot},
      {"create_changelog_view",
       {table, text("changelog_view"), field("options", types::map_of(types::string(), types::string())),
        field("compute_updates", types::boolean()),
        field("identifier_columns", types::list_of(types::string())), field("net_changes", types::boolean())},
       {text("changelog_view")},
       create_changelog_view},
      {"fast_forward",
       {table, required(text("branch")), required(text("to"))},
       {text("branch_updated"), number("previous_ref"), number("updated_ref")},
       fast_forward},
      {"publish_changes", {table, required(text("wap_id"))}, applied, publish_changes},
      {"register_table",
       {table, required(text("metadata_file"))},
       {current, number("total_records_count"), number("total_data_files_count")},
       register_table},
      {"revert_snapshot",
       {table, required(snapshot)},
       {number("reverted_snapshot_id"), current},
       revert_snapshot},
      {"rollback_to_snapshot", {table, required(snapshot)}, moved, rollback_to_snapshot},
      {"rollback_to_timestamp",
       {table, required(field("timestamp", types::timestamptz()))},
       moved,
       rollback_to_timestamp},
      {"set_current_snapshot", {table, snapshot, text("ref")}, moved, set_current_snapshot},
  };
}

template <typename Named>
std::string names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  for (const Named& item : items) names.push_back(item.name);
  return format::join(names, ", ");
}

/// Empty for the current one.
std::string catalog_of_call(Catalogs& catalogs, const Call& call) {
  if (call.catalog.empty() || format::equals_ignoring_case(call.catalog, catalogs.current_name())) return "";
  const std::optional<std::string> name = catalogs.named(call.catalog);
  if (!name) {
    throw NotFoundError(std::format("{} is no catalog, or a namespace hides it; the catalogs are {}",
                                    call.catalog, format::join(catalogs.names(), ", ")));
  }
  return *name == catalogs.current_name() ? "" : *name;
}

Arguments bind_arguments(Context& context, const Procedure& procedure, const Call& call) {
  const std::vector<Field>& parameters = procedure.parameters;
  const auto fail = [&](const std::string& problem) {
    throw InvalidInputError(
        std::format("{}; the parameters of {} are {}", problem, procedure.name, names_of(parameters)));
  };
  if (call.arguments.size() > parameters.size()) fail("too many arguments");
  Arguments arguments(context, catalog_of_call(context.workspace.catalogs(), call));
  for (auto position = parameters.begin(); const Call::Argument& argument : call.arguments) {
    const auto parameter =
        argument.name.empty() ? position++ : std::ranges::find(parameters, argument.name, &Field::name);
    if (parameter == parameters.end()) fail("there is no parameter " + argument.name);
    // Spark's examples often have text in double quotes.
    const bool is_text = argument.value.size() == 1 && argument.value.front().text.starts_with('"');
    const Token text{TokenKind::kString, quote_string(argument.value.front().value())};
    if (!arguments.add(parameter->name,
                       context.engine.evaluate(is_text ? Tokens(&text, 1) : argument.value, *parameter))) {
      fail(parameter->name + " is given twice");
    }
  }
  for (const Field& parameter : parameters) {
    if (parameter.required && arguments[parameter.name].is_null()) fail(parameter.name + " needs a value");
  }
  return arguments;
}

}  // namespace

Outcome run(Context& context, const Call& call) {
  std::vector<Procedure> all = maintenance_procedures();
  std::ranges::copy(procedures(), std::back_inserter(all));
  std::ranges::sort(all, {}, &Procedure::name);
  const auto procedure = std::ranges::find(all, call.procedure, &Procedure::name);
  if (procedure == all.end()) {
    throw NotFoundError(std::format("there is no procedure {}; there are {}", call.procedure, names_of(all)));
  }
  return {.result =
              ResultTable{procedure->result, procedure->run(bind_arguments(context, *procedure, call))}};
}

}  // namespace bergy::sql
