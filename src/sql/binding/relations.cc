#include "sql/binding/relations.h"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/planning.h"
#include "bergy/engine/scans.h"
#include "sql/binding/session_state.h"
#include "sql/errors.h"
#include "sql/scan/stream_scan.h"
#include "sql/scan/table_scan.h"
#include "sql/types.h"
#include "sql/values/store.h"

namespace bergy::sql {
namespace {

using BindData = duckdb::unique_ptr<duckdb::FunctionData>;
using duckdb::LogicalType;

/// Columns, and a way to scan them.
struct Relation {
  Schema schema;
  std::function<duckdb::TableFunction(duckdb::TableCatalogEntry* entry, BindData& bind_data)> scan;
  duckdb::virtual_column_map_t virtual_columns;
};

Relation table_relation(const TableState& table, const SnapshotSelector& selector,
                        std::optional<int64_t> appended_after = std::nullopt) {
  const ScanSource source{table, select_snapshot(table, selector), appended_after};
  return {*source.selected.schema,
          [source](duckdb::TableCatalogEntry* entry, BindData& data) {
            return make_table_scan(source, entry, data);
          },
          virtual_columns(*table.metadata)};
}

Relation stream_relation(const std::function<BatchStream()>& open) {
  const Schema schema = data::to_canonical(open()).schema;
  return {schema, [schema, open](duckdb::TableCatalogEntry* /*entry*/, BindData& data) {
            return make_stream_scan(schema, [open] { return data::to_canonical(open()).batches; }, data);
          }};
}

class TableEntry final : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, Relation relation)
      : TableCatalogEntry(parent.ParentCatalog(), parent, info), relation_(std::move(relation)) {}

  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& /*context*/, BindData& bind_data) override {
    return guarded([&] { return relation_.scan(this, bind_data); });
  }
  duckdb::virtual_column_map_t GetVirtualColumns() const override { return relation_.virtual_columns; }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { return {}; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& /*context*/) override { return {}; }

 private:
  Relation relation_;
};

/// A number is in seconds since 1970, as in Spark. A time without a zone is in the session's.
int64_t milliseconds_of(duckdb::ClientContext& context, const duckdb::Value& time) {
  if (time.type().IsNumeric()) {
    const duckdb::Value seconds = time.CastAs(context, LogicalType::DECIMAL(18, 3));
    return seconds.GetValueUnsafe<int64_t>();
  }
  const Field as_of{.name = "AS OF", .type = types::timestamptz()};
  return floor_div<int64_t>(store_constant(context, time, as_of, Rounding::kAllowed).as_integer(), 1000);
}

SnapshotSelector selector_of(duckdb::ClientContext& context, const TableState& table,
                             const duckdb::BoundAtClause& at) {
  const duckdb::Value& value = at.GetValue();
  if (value.IsNull()) throw InvalidInputError("cannot read a table as of NULL");
  if (equals_ignoring_case(at.Unit(), "timestamp")) {
    return {.as_of_timestamp_ms = milliseconds_of(context, value)};
  }
  if (value.type().IsIntegral()) return {.snapshot_id = value.GetValue<int64_t>()};
  return version_named(*table.metadata, value.ToString());
}

SnapshotSelector ref_selector(const TableState& table, const std::string& name, bool is_tag) {
  const auto ref = table.metadata->refs.find(name);
  if (ref != table.metadata->refs.end() && ref->second.is_tag != is_tag) {
    throw InvalidInputError(formatted("{} is a {} of {}", name, is_tag ? "branch" : "tag", table.name));
  }
  if (name == kMainBranch && !is_tag) return {};  // It has no ref until the first snapshot.
  return {.ref = name};
}

std::optional<SnapshotSelector> selector_of(const TableState& table, const TablePath& path) {
  if (const auto branch = path.after("branch_")) return ref_selector(table, *branch, false);
  if (const auto tag = path.after("tag_")) return ref_selector(table, *tag, true);
  if (const auto id = parse_integer(path.after("snapshot_id_").value_or(""))) {
    return SnapshotSelector{.snapshot_id = id};
  }
  if (const auto time = parse_integer(path.after("at_timestamp_").value_or(""))) {
    return SnapshotSelector{.as_of_timestamp_ms = time};
  }
  return std::nullopt;
}

Relation relation_at(duckdb::ClientContext& context, Workspace& workspace, const TablePath& path,
                     const duckdb::BoundAtClause* at) {
  const TableState table = workspace.state_of(path.table);
  SnapshotSelector selector = at == nullptr ? SnapshotSelector() : selector_of(context, table, *at);
  if (path.suffix.empty()) {
    const std::string audit_branch = workspace.settings().branch_to_read(table);
    if (at == nullptr && !audit_branch.empty()) selector.ref = audit_branch;
    return table_relation(table, selector);
  }
  const std::optional<SnapshotSelector> named = selector_of(table, path);
  const bool is_changelog = equals_ignoring_case(path.suffix, "changes");
  if (at != nullptr && (named || is_changelog)) {
    throw InvalidInputError(formatted("{}.{} cannot be combined with AS OF", table.name, path.suffix));
  }
  if (named) return table_relation(table, *named);
  if (is_changelog) return stream_relation([table] { return read_changelog(table, {}); });
  return stream_relation(
      [table, selector, name = path.suffix] { return read_metadata_table(table, name, selector); });
}

/// The arguments of a history function: a table, and the snapshots after and up to which to read.
struct History {
  History(Workspace& workspace, duckdb::TableFunctionBindInput& input) {
    if (input.inputs[0].IsNull()) throw InvalidInputError("the table's name is NULL");
    Name name = parse_name(input.inputs[0].ToString());
    // Inside a view, this is the view's namespace and not the session's.
    const duckdb::CatalogSearchEntry home = input.binder->EntryRetriever().GetSearchPath().GetDefault();
    if (name.size() == 1 && home.catalog == kCatalogAlias) {
      const Name parent = parse_name(home.schema);
      name.insert(name.begin(), parent.begin(), parent.end());
    }
    table = workspace.state_of(workspace.table_named(std::move(name)));
    range = {snapshot_id(input, 1), snapshot_id(input, 2)};
    std::optional<bool> wants_updates;
    for (const auto& [option, value] : input.named_parameters) {
      if (value.IsNull()) continue;
      if (equals_ignoring_case(option, "identifier_columns")) {
        for (const duckdb::Value& key : duckdb::ListValue::GetChildren(value))
          pairing.identifier_columns.push_back(key.ToString());
      } else if (equals_ignoring_case(option, "net_changes")) {
        pairing.net_changes = value.GetValue<bool>();
      } else {
        wants_updates = value.GetValue<bool>();
      }
    }
    pairing.compute_updates = wants_updates.value_or(!pairing.identifier_columns.empty());
  }

  std::optional<int64_t> snapshot_id(duckdb::TableFunctionBindInput& input, size_t index) const {
    if (index >= input.inputs.size() || input.inputs[index].IsNull()) return std::nullopt;
    const Snapshot* snapshot =
        select_snapshot(table, version_named(*table.metadata, input.inputs[index].ToString())).snapshot;
    return snapshot == nullptr ? std::nullopt : std::optional(snapshot->snapshot_id);
  }

  TableState table;
  ChangelogOptions range;
  ChangePairing pairing;
};

Relation changes_in(const History& history) {
  return stream_relation([history] { return read_changelog(history.table, history.range, history.pairing); });
}

Relation appends_in(const History& history) {
  if (!history.range.after_snapshot_id)
    throw InvalidInputError("iceberg_appends needs the snapshot to start after");
  return table_relation(history.table, {.snapshot_id = history.range.to_snapshot_id},
                        history.range.after_snapshot_id);
}

/// DuckDB plans with the function that it passed here, so that becomes the relation's scan.
template <Relation (*kRelation)(const History&)>
BindData bind_history(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input,
                      duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
  return guarded([&] {
    const History history(session_of(context).workspace, input);
    const Relation relation = kRelation(history);
    require_distinct_names(relation.schema.fields, history.table.name);
    for (const Field& field : relation.schema.fields) {
      names.push_back(field.name);
      types.push_back(to_duckdb(field.type));
    }
    BindData data;
    input.table_function = relation.scan(nullptr, data);
    return data;
  });
}

}  // namespace

duckdb::unique_ptr<duckdb::CatalogEntry> make_table_entry(duckdb::ClientContext& context,
                                                          Workspace& workspace,
                                                          duckdb::SchemaCatalogEntry& schema,
                                                          const TablePath& path,
                                                          const duckdb::BoundAtClause* at) {
  Relation relation = relation_at(context, workspace, path, at);
  require_distinct_names(relation.schema.fields, path.table.to_string());
  duckdb::CreateTableInfo info(schema, path.suffix.empty() ? path.table.name : path.suffix);
  for (const Field& field : relation.schema.fields) {
    if (field.required) {
      const duckdb::LogicalIndex index(info.columns.LogicalColumnCount());
      info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(index));
    }
    duckdb::ColumnDefinition column(field.name, to_duckdb(field.type));
    if (!field.doc.empty()) column.SetComment(duckdb::Value(field.doc));
    if (!field.write_default.is_null())
      column.SetDefaultValue(
          duckdb::make_uniq<duckdb::ConstantExpression>(to_duckdb(field.write_default, field.type)));
    info.columns.AddColumn(std::move(column));
  }
  return duckdb::make_uniq<TableEntry>(schema, info, std::move(relation));
}

void register_history_functions(duckdb::DatabaseInstance& database) {
  const auto add = [&](const std::string& name, duckdb::table_function_bind_t bind,
                       const duckdb::named_parameter_type_map_t& options) {
    duckdb::TableFunctionSet overloads(name);
    // `bind` puts another scan in its place, but without one DuckDB fails on an argument that is no constant.
    BindData unused;
    duckdb::TableFunction function({LogicalType::VARCHAR}, make_stream_scan({}, {}, unused).function, bind);
    function.named_parameters = options;
    for (int snapshots = 0; snapshots <= 2; ++snapshots) {
      overloads.AddFunction(function);
      function.arguments.emplace_back(LogicalType::ANY);
    }
    duckdb::ExtensionLoader(database, "bergy").RegisterFunction(overloads);
  };
  add("iceberg_changes", bind_history<changes_in>,
      {{"compute_updates", LogicalType::BOOLEAN},
       {"identifier_columns", LogicalType::LIST(LogicalType::VARCHAR)},
       {"net_changes", LogicalType::BOOLEAN}});
  add("iceberg_appends", bind_history<appends_in>, {});
}

}  // namespace bergy::sql
