#include "sql/scan/table_scan.h"

#include <duckdb/main/config.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/formatted.h"
#include "base/shortcuts.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/engine/catalogs.h"
#include "bergy/spec/schemas.h"
#include "sql/binding/database.h"
#include "sql/binding/session_state.h"
#include "sql/errors.h"
#include "sql/planning/plan_rules.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/scan/scan_run.h"
#include "sql/types.h"
#include "sql/values/store.h"

namespace bergy::sql {
namespace {

using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::LogicalType;
using duckdb::unique_ptr;

constexpr const char* kReaderSetting = "iceberg_reader";
constexpr const char* kShortcutsSetting = "iceberg_disabled_shortcuts";

Caching parse_reader_choice(const duckdb::Value& value) {
  const std::string name = to_lower(value.ToString());
  if (name == "auto") return Caching::kOn;
  if (name == "library") return Caching::kOff;
  throw InvalidInputError(
      formatted("{} must be 'auto' or 'library', not '{}'; DuckDB's reader serves only read_parquet",
                kReaderSetting, name));
}

struct ThreadState : duckdb::LocalTableFunctionState {
  ScanRun::Cursor cursor;
  // With the columns that only filters need.
  duckdb::DataChunk chunk;
  duckdb::vector<duckdb::idx_t> output_columns;
};

/// DuckDB's vectors cannot hold one.
void refuse_empty_structs(const std::vector<Field>& columns) {
  for_each_field(columns, [](const Field& field) {
    if (field.type.kind() != TypeKind::kStruct || !field.type.fields().empty()) return;
    throw UnsupportedError(formatted(
        "SQL cannot read '{}', a struct that has no fields; add a field to it, or select other columns",
        field.name));
  });
}

unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                   duckdb::TableFunctionInitInput& input) {
  duckdb::Value reader;
  // A database without the setting lasts for one query, so it has no use for the cache.
  if (!context.TryGetCurrentSetting(kReaderSetting, reader)) reader = "library";
  const QueryScope scope(context);
  return guarded([&] {
    auto run = duckdb::make_uniq<ScanRun>(context, input.bind_data->Cast<ScanBinding>(), input,
                                          parse_reader_choice(reader));
    refuse_empty_structs(run->request().columns);
    return run;
  });
}

unique_ptr<duckdb::LocalTableFunctionState> start_thread(duckdb::ExecutionContext& context,
                                                         duckdb::TableFunctionInitInput& input,
                                                         duckdb::GlobalTableFunctionState* run) {
  auto state = duckdb::make_uniq<ThreadState>();
  duckdb::vector<LogicalType> types;
  for (const Field& column : run->Cast<ScanRun>().request().columns) {
    state->output_columns.push_back(types.size());
    types.push_back(to_duckdb(column.type));
  }
  if (!input.projection_ids.empty()) state->output_columns = input.projection_ids;
  state->chunk.Initialize(context.client, types);
  return state;
}

void scan(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& state = input.local_state->Cast<ThreadState>();
  const QueryScope scope(context);
  if (guarded([&] { return input.global_state->Cast<ScanRun>().next(context, state.cursor, state.chunk); })) {
    output.ReferenceColumns(state.chunk, state.output_columns);
  }
}

unique_ptr<duckdb::NodeStatistics> estimate_rows(ClientContext& /*context*/, const FunctionData* bind_data) {
  duckdb::idx_t rows = 0;
  for (const ScanTask& task : guarded([&] { return bind_data->Cast<ScanBinding>().plan(); })->tasks) {
    rows += std::max<int64_t>(task.file.record_count, 1);
  }
  return duckdb::make_uniq<duckdb::NodeStatistics>(rows);
}

duckdb::InsertionOrderPreservingMap<std::string> describe(duckdb::TableFunctionToStringInput& input) {
  const auto& binding = input.bind_data->Cast<ScanBinding>();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Table"] = binding.source().table.name;
  // EXPLAIN also describes the query before it is optimised. A plan made then would lack its filter.
  if (!binding.has_been_planned()) return lines;
  const std::shared_ptr<const ScanPlan> plan = guarded([&] { return binding.plan(); });
  const int64_t to_read = std::ssize(plan->tasks);
  if (!binding.filter().is_always()) {
    lines["Pruned by"] = to_string(binding.filter(), *binding.source().selected.schema);
    if (to_read > 0 && to_read + binding.known_files() >= plan->counts.files)
      lines["Pruned no file"] = "by its partition and bounds, each may have a match";
  }
  if (!binding.variants().filter().is_always())
    lines["Variants pruned by"] = binding.variants().describe_filter(*binding.source().selected.schema);
  if (const std::vector<std::string> conditions = binding.conditions_that_cannot_prune(); !conditions.empty())
    lines["Cannot prune by"] = join(conditions, "\n");
  lines["Files to read"] = formatted("{} of {}", to_read, std::max(plan->counts.files, to_read));
  if (binding.known_files() > 0) lines["Files known from manifests"] = std::to_string(binding.known_files());
  return lines;
}

void add_optimiser_hooks(duckdb::TableFunction& function) {
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  // Otherwise the optimiser takes scans that serialise alike for one and the same.
  function.verify_serialization = false;
  function.cardinality = estimate_rows;
  function.statistics = [](ClientContext&, const FunctionData* bind_data, duckdb::column_t column) {
    return guarded([&] { return bind_data->Cast<ScanBinding>().estimate_column(column); });
  };
  function.pushdown_complex_filter = [](ClientContext& context, duckdb::LogicalGet& get,
                                        FunctionData* bind_data,
                                        duckdb::vector<unique_ptr<duckdb::Expression>>& conditions) {
    guarded([&] { bind_data->Cast<ScanBinding>().push_down(context, get, conditions); });
  };
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<FunctionData> bind_data) {
    return guarded([&] { return virtual_columns(*bind_data->Cast<ScanBinding>().source().table.metadata); });
  };
  function.get_bind_info = [](duckdb::optional_ptr<FunctionData> bind_data) {
    duckdb::TableCatalogEntry* entry = bind_data->Cast<ScanBinding>().entry();
    return entry != nullptr ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
}

duckdb::TableFunction scan_function() {
  duckdb::TableFunction function("iceberg_scan", {}, scan, nullptr, start, start_thread);
  add_optimiser_hooks(function);
  function.to_string = describe;
  function.dynamic_to_string = [](duckdb::TableFunctionDynamicToStringInput& input) {
    return input.global_state->Cast<ScanRun>().describe();
  };
  function.table_scan_progress = [](ClientContext&, const FunctionData*,
                                    const duckdb::GlobalTableFunctionState* run) {
    return run->Cast<ScanRun>().percent_done();
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadState>().cursor.index);
  };
  return function;
}

ScanSource source_at_path(ClientContext& context, const duckdb::TableFunctionBindInput& input) {
  if (input.inputs[0].IsNull())
    throw InvalidInputError("iceberg_scan needs a table's folder or metadata file, not NULL");
  bool allow_moved_paths = false;
  SnapshotSelector selector;
  for (const auto& [spelling, value] : input.named_parameters) {
    const std::string name = to_lower(spelling);
    if (value.IsNull()) throw InvalidInputError(formatted("iceberg_scan: {} cannot be NULL", name));
    const auto as = [&](const Type& type) {
      return store_constant(context, value, {.name = name, .type = type}, Rounding::kRefused);
    };
    if (name == "allow_moved_paths") allow_moved_paths = as(types::boolean()).as_bool();
    if (name == "snapshot_from_id") selector.snapshot_id = as(types::int64()).as_integer();
    if (name == "snapshot_from_timestamp") {
      selector.as_of_timestamp_ms = floor_div<int64_t>(as(types::timestamptz()).as_integer(), 1000);
    }
  }
  const std::string& location = duckdb::StringValue::Get(input.inputs[0]);
  const std::shared_ptr<FileIO> io = file_io_of(session_of(context).workspace.catalog());
  ScanSource source{state_of(load_static_table(location, io, allow_moved_paths))};
  source.selected = select_snapshot(source.table, selector);
  return source;
}

unique_ptr<FunctionData> bind_path(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                   duckdb::vector<LogicalType>& types, duckdb::vector<std::string>& names) {
  return guarded([&] {
    ScanSource source = source_at_path(context, input);
    require_distinct_names(source.selected.schema->fields, source.table.name);
    for (const Field& field : source.selected.schema->fields) {
      names.push_back(field.name);
      types.push_back(to_duckdb(field.type));
    }
    return duckdb::make_uniq<ScanBinding>(std::move(source), nullptr);
  });
}

}  // namespace

duckdb::TableFunction make_table_scan(ScanSource source, duckdb::TableCatalogEntry* entry,
                                      unique_ptr<FunctionData>& bind_data) {
  bind_data = duckdb::make_uniq<ScanBinding>(std::move(source), entry);
  return scan_function();
}

const ScanSource* scan_source(const FunctionData* bind_data) {
  const auto* binding = dynamic_cast<const ScanBinding*>(bind_data);
  return binding != nullptr ? &binding->source() : nullptr;
}

Filter pushed_filter(const FunctionData& bind_data) { return bind_data.Cast<ScanBinding>().filter(); }

std::optional<Filter> exact_filter(ClientContext& context,
                                   const duckdb::vector<unique_ptr<duckdb::Expression>>& conditions,
                                   const duckdb::LogicalGet& get) {
  return exact_filter_of(
      {context, get.table_index, get.bind_data->Cast<ScanBinding>().fields_of(get.GetColumnIds())},
      conditions);
}

void register_scan_functions(duckdb::DatabaseInstance& database) {
  duckdb::DBConfig::GetConfig(database).AddExtensionOption(
      kReaderSetting,
      "With 'auto' scans use the cache of decoded columns; with 'library' they always read the files",
      LogicalType::VARCHAR, "auto", [](ClientContext&, duckdb::SetScope, duckdb::Value& value) {
        guarded([&] { parse_reader_choice(value); });
      });
  duckdb::DBConfig::GetConfig(database).AddExtensionOption(
      kShortcutsSetting, "For tests, and for the whole process. Any of: " + shortcut_names(),
      LogicalType::VARCHAR, "", [](ClientContext&, duckdb::SetScope, duckdb::Value& value) {
        guarded([&] { disable_shortcuts(value.ToString()); });
      });

  add_plan_rules(duckdb::DBConfig::GetConfig(database));
  duckdb::TableFunction function = scan_function();
  function.arguments = {LogicalType::VARCHAR};
  function.bind = bind_path;
  // Given their types, DuckDB would round them.
  for (const char* name : {"allow_moved_paths", "snapshot_from_id", "snapshot_from_timestamp"})
    function.named_parameters[name] = LogicalType::ANY;
  duckdb::ExtensionLoader(database, "bergy").RegisterFunction(std::move(function));
}

}  // namespace bergy::sql
