#include "bergy/scan.h"

#include <algorithm>
#include <format>
#include <utility>

#include "api/scans.h"
#include "api/streams.h"
#include "bergy/error.h"
#include "data/read/metadata_columns.h"
#include "data/read/task_reader.h"
#include "format/schema.h"
#include "rows/read/changelog.h"
#include "rows/read/metadata_tables.h"
#include "rows/read/table_reader.h"
#include "table/scan/planner.h"
#include "table/scan/snapshot_selection.h"

namespace bergy {

struct Scan::Impl {
  std::shared_ptr<const data::ScanContext> context;
  table::PlanRequest plan;
  Schema schema;
  std::optional<int64_t> limit;
};

namespace {

/// Top-level columns come in the order in which they are first named.
Schema select_columns(const format::TableMetadata& metadata, const Schema& schema,
                      const std::vector<std::string>& names) {
  if (names.empty()) return schema;
  const Schema reserved{data::metadata_columns(metadata)};
  std::vector<int32_t> selected;
  std::vector<const Field*> columns;
  for (const std::string& name : names) {
    const Field* column = schema.find(name) == nullptr ? reserved.find(name) : nullptr;
    if (column == nullptr || column->id < format::field_ids::kFirstReserved) {
      selected.push_back(format::require_field(schema, name).id);
      column = format::path_to_field(schema.fields, selected.back()).front();
    }
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
  const Schema cut = format::select_fields(schema, selected);
  Schema result{.schema_id = schema.schema_id};
  for (const Field* column : columns) {
    result.fields.push_back(column->id < format::field_ids::kFirstReserved ? *cut.find(column->id) : *column);
  }
  return result;
}

}  // namespace

const Schema& Scan::schema() const { return impl_->schema; }

std::optional<int64_t> Scan::snapshot_id() const {
  const Snapshot* snapshot = impl_->plan.snapshot;
  return snapshot != nullptr ? std::optional(snapshot->snapshot_id) : std::nullopt;
}

std::vector<ScanTask> Scan::plan_files() const {
  return table::plan_files(impl_->context->table(), impl_->plan).tasks;
}

BatchStream Scan::to_arrow() const {
  rows::RowStream rows = rows::read_table(impl_->context->table(), plan_files(), impl_->schema,
                                          impl_->plan.filter, impl_->limit);
  return api::to_batch_stream(rows.schema, std::move(rows.batches));
}

BatchStream Scan::to_arrow(const ScanTask& task) const {
  return api::to_batch_stream(impl_->schema,
                              data::read_task(impl_->context, task, {impl_->schema, impl_->plan.filter}));
}

namespace api {

Scan make_scan(table::TableState table, const ScanOptions& options) {
  if (options.limit && *options.limit < 0)
    throw InvalidInputError(std::format("a scan's limit cannot be {}", *options.limit));
  const table::SelectedSnapshot selected =
      table::select_snapshot(table, {options.snapshot_id, options.as_of_timestamp_ms, options.ref});
  auto scan = std::make_shared<Scan::Impl>();
  scan->schema = select_columns(*table.metadata, *selected.schema, options.columns);
  scan->plan = {.snapshot = selected.snapshot,
                .filter = format::bind_filter(options.filter, *selected.schema),
                .appended_after_snapshot_id = options.appended_after_snapshot_id};
  scan->limit = options.limit;
  scan->context = std::make_shared<const data::ScanContext>(std::move(table));
  return Scan(std::move(scan));
}

BatchStream read_changelog(const table::TableState& table, const ChangelogOptions& options) {
  rows::RowStream rows = rows::read_changelog(table, options);
  return to_batch_stream(rows.schema, std::move(rows.batches));
}

BatchStream read_metadata_table(const table::TableState& table, std::string_view name) {
  rows::RowStream rows = rows::read_metadata_table(table, name);
  return to_batch_stream(rows.schema, std::move(rows.batches));
}

}  // namespace api
}  // namespace bergy
