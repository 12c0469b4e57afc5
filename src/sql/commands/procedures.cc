// Runs CALL, and defines the procedures that move snapshots and branches or register a table.
#include <algorithm>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/engine/planning.h"
#include "bergy/error.h"
#include "sql/commands/commands.h"
#include "sql/commands/procedure.h"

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
  const auto milliseconds = floor_div<int64_t>(arguments["timestamp"].as_integer(), 1000);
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
        formatted("{} has no branch or tag {}", arguments.table().to_string(), ref.as_bytes()));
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
  const TableState before = arguments.state();
  const std::string& wap_id = arguments["wap_id"].as_bytes();
  arguments.snapshots().publish_changes(wap_id).commit();
  const auto& snapshots = before.metadata->snapshots;
  const auto staged = std::ranges::find_if(
      snapshots, [&](const auto& snapshot) { return find_property(snapshot->summary, "wap.id") == wap_id; });
  return {{staged == snapshots.end() ? Value() : Value((*staged)->snapshot_id), arguments.head()}};
}

Rows fast_forward(const Arguments& arguments) {
  const std::string& branch = arguments["branch"].as_bytes();
  Value previous = arguments.head(branch);
  arguments.snapshots().fast_forward(branch, arguments["to"].as_bytes()).commit();
  return {{branch, std::move(previous), arguments.head(branch)}};
}

Rows ancestors_of(const Arguments& arguments) {
  const TableState table = arguments.state();
  const Value start = arguments["snapshot_id"].is_null() ? arguments.head() : arguments["snapshot_id"];
  if (start.is_null()) return {};
  Rows rows;
  for (const Snapshot* snapshot : table.metadata->ancestry(start.as_integer())) {
    rows.push_back({snapshot->snapshot_id, snapshot->timestamp_ms});
  }
  if (rows.empty()) throw NotFoundError(formatted("{} has no snapshot {}", table.name, start.as_integer()));
  return rows;
}

Rows register_table(const Arguments& arguments) {
  Workspace& workspace = arguments.context().workspace;
  workspace.require_no_transaction("register_table");
  const TableState table =
      state_of(workspace.catalog().register_table(arguments.table(), arguments["metadata_file"].as_bytes()));
  const Snapshot* current = table.metadata->current_snapshot();
  if (current == nullptr) return {{Value(), Value(), Value()}};
  const Properties totals = count_totals(table, *current);
  const auto total = [&](std::string_view key) {
    const std::optional<int64_t> count = parse_integer(string_property(totals, key, ""));
    return count ? Value(*count) : Value();
  };
  return {{current->snapshot_id, total("total-records"), total("total-data-files")}};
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
  return join(names, ", ");
}

/// Empty for the current one.
std::string catalog_of_call(CatalogSet& catalogs, const Call& call) {
  if (call.catalog.empty() || equals_ignoring_case(call.catalog, catalogs.current_name())) return "";
  const std::optional<std::string> name = catalogs.named(call.catalog);
  if (!name) {
    throw NotFoundError(formatted("{} is no catalog, or a namespace hides it; the catalogs are {}",
                                  call.catalog, join(catalogs.names(), ", ")));
  }
  return *name == catalogs.current_name() ? "" : *name;
}

Arguments bind_arguments(Context& context, const Procedure& procedure, const Call& call) {
  const std::vector<Field>& parameters = procedure.parameters;
  const auto fail = [&](const std::string& problem) {
    throw InvalidInputError(
        formatted("{}; the parameters of {} are {}", problem, procedure.name, names_of(parameters)));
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
    if (!arguments.add(parameter->name, context.engine.evaluate_exactly(
                                            is_text ? Tokens(&text, 1) : argument.value, *parameter))) {
      fail(parameter->name + " is given twice");
    }
  }
  for (const Field& parameter : parameters) {
    if (parameter.required && arguments[parameter.name].is_null()) fail(parameter.name + " needs a value");
  }
  return arguments;
}

std::vector<Procedure> all_procedures() {
  std::vector<Procedure> all = maintenance_procedures();
  std::ranges::copy(procedures(), std::back_inserter(all));
  std::ranges::sort(all, {}, &Procedure::name);
  return all;
}

}  // namespace

bool is_procedure(const std::string& name) {
  return std::ranges::count(all_procedures(), name, &Procedure::name) > 0;
}

Outcome run(Context& context, const Call& call) {
  const std::vector<Procedure> all = all_procedures();
  const auto procedure = std::ranges::find(all, call.procedure, &Procedure::name);
  if (procedure == all.end()) {
    throw NotFoundError(formatted("there is no procedure {}; there are {}", call.procedure, names_of(all)));
  }
  return {.result =
              ResultTable{procedure->result, procedure->run(bind_arguments(context, *procedure, call))}};
}

}  // namespace bergy::sql
