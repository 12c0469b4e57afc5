// Answers SHOW and DESCRIBE for catalogs, namespaces, tables and views.
#include <algorithm>
#include <ranges>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/tools/maintenance_runs.h"
#include "bergy/tools/undrop.h"
#include "sql/commands/commands.h"
#include "sql/commands/definitions.h"
#include "sql/dialect/type_names.h"
#include "sql/session/views.h"

namespace bergy::sql {
namespace {

ResultTable text_columns(std::initializer_list<const char*> names) {
  ResultTable table;
  for (const char* name : names) table.columns.push_back({.name = name, .type = types::string()});
  return table;
}

bool matches_wildcards(std::string_view pattern, std::string_view name) {
  size_t star = std::string_view::npos;
  size_t resume = 0;
  size_t p = 0;
  for (size_t n = 0; n < name.size();) {
    if (p < pattern.size() && (pattern[p] == '*' || pattern[p] == '%')) {
      star = p++;
      resume = n;
    } else if (p < pattern.size() && pattern[p] == name[n]) {
      ++p;
      ++n;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      n = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of("*%", p) == std::string_view::npos;
}

/// Spark's patterns: `*` for anything, `|` between alternatives, any letter case. `%` works as `*` does.
bool matches(const std::optional<std::string>& pattern, const std::string& name) {
  if (!pattern) return true;
  const std::string alternatives = to_lower(*pattern);
  return std::ranges::any_of(std::views::split(alternatives, '|'), [&](const auto& alternative) {
    return matches_wildcards(trim(std::string_view(alternative.begin(), alternative.end())), to_lower(name));
  });
}

/// The current catalog's name stands for its root.
Namespace namespace_to_list(Workspace& workspace, const Show& show) {
  const Namespace parent = workspace.namespace_named(show.name);
  const bool is_root = parent.levels.size() == 1 && workspace.catalogs().named(parent.levels.front()) ==
                                                        workspace.catalogs().current_name();
  return is_root ? Namespace() : parent;
}

ResultTable list_namespaces(Workspace& workspace, const Show& show) {
  const Namespace parent = namespace_to_list(workspace, show);
  ResultTable table = text_columns({"namespace"});
  for (const Namespace& name : workspace.catalog().list_namespaces(parent)) {
    if (matches(show.pattern, name.to_string())) table.rows.push_back({name.to_string()});
  }
  return table;
}

ResultTable list_catalogs(Workspace& workspace) {
  ResultTable table = text_columns({"catalog"});
  for (const std::string& name : workspace.catalogs().names()) table.rows.push_back({name});
  return table;
}

ResultTable list_relations(Context& context, const Show& show) {
  Workspace& workspace = context.workspace;
  const bool views = show.what == Show::What::kViews;
  Name place = show.name;
  if (place.size() == 1 && workspace.catalogs().named(place.front())) place.emplace_back(kDefaultNamespace);
  const Namespace parent = place.empty() ? workspace.current_namespace() : workspace.namespace_named(place);
  ResultTable table = text_columns({"namespace", views ? "viewName" : "tableName"});
  table.columns.push_back({.name = "isTemporary", .type = types::boolean()});
  for (const Identifier& name :
       views ? workspace.catalog().list_views(parent) : workspace.list_tables(parent)) {
    if (matches(show.pattern, name.name)) table.rows.push_back({parent.to_string(), name.name, false});
  }
  if (!show.name.empty()) return table;
  for (const std::string& name : context.engine.temporary_names(views)) {
    if (matches(show.pattern, name)) table.rows.push_back({"", name, true});
  }
  return table;
}

/// Without a namespace, those of the whole catalog, since theirs may be gone too.
ResultTable list_dropped(Workspace& workspace, const Show& show) {
  ResultTable table = text_columns({"namespace", "tableName", "id", "metadataLocation"});
  table.columns.insert(table.columns.begin() + 2, {{.name = "droppedAt", .type = types::timestamptz()},
                                                   {.name = "expiresAt", .type = types::timestamptz()}});
  for (const DroppedTable& dropped :
       list_dropped_tables(workspace.catalog(), namespace_to_list(workspace, show))) {
    if (!matches(show.pattern, dropped.name.name)) continue;
    table.rows.push_back({dropped.name.parent.to_string(), dropped.name.name, dropped.dropped_at_ms * 1000,
                          dropped.expires_at_ms * 1000, dropped.id, dropped.metadata_location});
  }
  return table;
}

ResultTable list_runs(Workspace& workspace, const Show& show) {
  ResultTable table =
      text_columns({"namespace", "tableName", "procedure", "reason", "outcome", "result", "replica"});
  table.columns.push_back({.name = "startedAt", .type = types::timestamptz()});
  for (const char* name : {"durationMs", "estimatedGain", "estimatedCost", "rewrittenBytes", "freedBytes"})
    table.columns.push_back({.name = name, .type = types::int64()});
  for (const MaintenanceRun& run :
       list_maintenance_runs(workspace.catalog(), namespace_to_list(workspace, show))) {
    if (!matches(show.pattern, run.name.name)) continue;
    table.rows.push_back({run.name.parent.to_string(), run.name.name, run.procedure, run.reason, run.outcome,
                          run.result, run.replica, run.started_ms * 1000, run.duration_ms, run.estimated_gain,
                          run.estimated_cost, run.rewritten_bytes, run.freed_bytes});
  }
  return table;
}

/// With those that Spark adds.
Properties properties_of(const TableMetadata& metadata) {
  const TableDefinition definition = definition_of(metadata);
  Properties properties = definition.properties;
  const Snapshot* current = metadata.current_snapshot();
  properties["current-snapshot-id"] = current == nullptr ? "none" : std::to_string(current->snapshot_id);
  properties["format"] = "iceberg/" + string_property(properties, "write.format.default", "parquet");
  std::vector<std::string> items;
  for (const SortTerm& term : definition.sort_by) items.push_back(to_sql(term, definition.schema));
  if (!items.empty()) properties["sort-order"] = join(items, ", ");
  items.clear();
  for (const int32_t id : definition.schema.identifier_field_ids)
    items.push_back(full_name(definition.schema, id));
  if (!items.empty()) properties["identifier-fields"] = formatted("[{}]", join(items, ","));
  return properties;
}

/// What a statement's name leads to. Only a table has `table`, and only a view `view`.
struct Described {
  Described(Context& context, const Name& typed) : name(context.workspace.table_named(typed)) {
    Workspace& workspace = context.workspace;
    const std::optional<TablePath> path = workspace.find_path(typed);
    if (workspace.sees_view(name)) {
      view = workspace.read_view(name);
      columns = view->schema.fields;
    } else if (path && !path->suffix.empty()) {
      columns = context.engine.describe("SELECT * FROM " + Engine::table_sql(path->table, path->suffix));
    } else {
      table = workspace.state_of(name);
      columns = table->metadata->schema().fields;
    }
  }

  Properties properties() const {
    if (table) return properties_of(*table->metadata);
    return view ? visible_properties(*view) : Properties();
  }

  Identifier name;
  std::optional<TableState> table;
  std::optional<ViewDefinition> view;
  std::vector<Field> columns;
};

ResultTable list_properties(const Described& object, const std::optional<std::string>& only) {
  const Properties properties = object.properties();
  if (only && !properties.contains(*only)) {
    throw NotFoundError(formatted("{} has no property {}", object.name.to_string(), *only));
  }
  ResultTable table = text_columns({"key", "value"});
  for (const auto& [key, value] : properties) {
    if (!only || key == *only) table.rows.push_back({key, value});
  }
  return table;
}

ResultTable show_create(const Described& object, Dialect dialect) {
  ResultTable table = text_columns({"createtab_stmt"});
  if (object.table) table.rows.push_back({create_statement(object.name, *object.table->metadata, dialect)});
  if (object.view) table.rows.push_back({create_statement(object.name, *object.view, dialect)});
  if (table.rows.empty())
    throw InvalidInputError(formatted("{} is not a table or a view", object.name.to_string()));
  return table;
}

/// In Spark's layout: the columns, then sections that each start with a heading.
ResultTable describe(const Described& object, bool extended, Dialect dialect) {
  ResultTable table = text_columns({"col_name", "data_type", "comment"});
  const auto add = [&](const std::string& label, const std::string& text = "") {
    table.rows.push_back({label, text, ""});
  };
  const auto add_heading = [&](const std::string& heading) {
    add("");
    add("# " + heading);
  };
  for (const Field& field : object.columns) {
    table.rows.push_back(
        {field.name, type_name(field.type, dialect), field.doc.empty() ? Value() : Value(field.doc)});
  }
  if (object.table) {
    const TableDefinition definition = definition_of(*object.table->metadata);
    if (!definition.partition_by.empty()) add_heading("Partitioning");
    for (size_t i = 0; i < definition.partition_by.size(); ++i) {
      add(formatted("Part {}", i), to_sql(definition.partition_by[i], definition.schema));
    }
  }
  if (!extended) return table;

  add_heading(object.view ? "Detailed View Information" : "Detailed Table Information");
  add("Name", object.name.to_string());
  if (object.view) add("View Text", closest_query(*object.view).sql);
  if (object.table) {
    add("Location", object.table->metadata->location);
    add("Metadata Location", object.table->metadata_location);
    add("Provider", "iceberg");
  }
  std::vector<std::string> entries;
  for (const auto& [key, value] : object.properties()) entries.push_back(formatted("{}={}", key, value));
  add(object.view ? "View Properties" : "Table Properties", formatted("[{}]", join(entries, ",")));
  return table;
}

ResultTable describe_namespace(Workspace& workspace, const Name& typed) {
  const Namespace name = workspace.namespace_named(typed);
  ResultTable table = text_columns({"info_name", "info_value"});
  table.rows = {{"Catalog Name", workspace.catalogs().owner_of(name)}, {"Namespace Name", name.to_string()}};
  for (const auto& [key, value] : workspace.catalog().load_namespace_properties(name))
    table.rows.push_back({key, value});
  return table;
}

ResultTable result_of(Context& context, const Show& show) {
  using What = Show::What;
  switch (show.what) {
    case What::kCatalogs: return list_catalogs(context.workspace);
    case What::kCurrentNamespace:
      return {
          text_columns({"catalog", "namespace"}).columns,
          {{context.workspace.catalogs().current_name(), context.workspace.current_namespace().to_string()}}};
    case What::kNamespaces: return list_namespaces(context.workspace, show);
    case What::kTables:
    case What::kViews: return list_relations(context, show);
    case What::kDroppedTables: return list_dropped(context.workspace, show);
    case What::kMaintenanceRuns: return list_runs(context.workspace, show);
    case What::kProperties: return list_properties(Described(context, show.name), show.pattern);
    case What::kCreateStatement: return show_create(Described(context, show.name), context.engine.dialect());
    case What::kDescription:
      return describe(Described(context, show.name), show.extended, context.engine.dialect());
    case What::kNamespaceDescription: return describe_namespace(context.workspace, show.name);
    case What::kColumns: break;
  }
  const Described object(context, show.name);
  ResultTable table = text_columns({"col_name"});
  for (const Field& field : object.columns) table.rows.push_back({field.name});
  return table;
}

}  // namespace

Outcome run(Context& context, const Show& show) { return {.result = result_of(context, show)}; }

}  // namespace bergy::sql
