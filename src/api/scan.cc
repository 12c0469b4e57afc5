// Binds a scan's options to a snapshot, and plans, reads or counts its rows.
#include "bergy/scan.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/shortcuts.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/known_answers.h"
#include "bergy/engine/planning.h"
#include "bergy/engine/scans.h"
#include "bergy/error.h"
#include "bergy/spec/file_ranges.h"
#include "bergy/spec/schemas.h"
#include "bergy/storage/forwarding_file_io.h"
#include "data/read/columns/metadata_columns.h"
#include "data/read/task_reader.h"
#include "rows/read/changelog.h"
#include "rows/read/metadata_tables.h"
#include "rows/read/table_reader.h"
#include "table/scan/snapshot_filter.h"

namespace bergy {

struct Scan::Impl {
  std::shared_ptr<const ScanContext> context;
  SelectedSnapshot selected;
  PlanRequest plan;
  /// What a transaction is told that the scan read.
  Filter read_filter;
  Schema schema;
  std::optional<int64_t> limit;
  std::function<bool()> cancelled;
};

namespace {

/// Top-level columns come in the order in which they are first named.
Schema select_columns(const TableMetadata& metadata, const Schema& schema,
                      const std::vector<std::string>& names) {
  if (names.empty()) return schema;
  const Schema reserved{metadata_columns(metadata)};
  std::vector<int32_t> selected;
  std::vector<const Field*> columns;
  for (const std::string& name : names) {
    const Field* column = schema.find(name) == nullptr ? reserved.find(name) : nullptr;
    if (column == nullptr || column->id < field_ids::kFirstReserved) {
      selected.push_back(require_field(schema, name).id);
      column = path_to_field(schema.fields, selected.back()).front();
    }
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
  const Schema cut = select_fields(schema, selected);
  Schema result{.schema_id = schema.schema_id};
  for (const Field* column : columns) {
    result.fields.push_back(column->id < field_ids::kFirstReserved ? *cut.find(column->id) : *column);
  }
  return result;
}

std::shared_ptr<const Scan::Impl> bind_scan(TableState table, const ScanOptions& options) {
  if (options.limit && *options.limit < 0)
    throw InvalidInputError(formatted("a scan's limit cannot be {}", *options.limit));
  const SelectedSnapshot selected =
      select_snapshot(table, {options.snapshot_id, options.as_of_timestamp_ms, options.ref});
  auto scan = std::make_shared<Scan::Impl>();
  scan->schema = select_columns(*table.metadata, *selected.schema, options.columns);
  if (options.cancelled) table = cancellable(std::move(table), options.cancelled);
  auto [filter, holds_for_any_row] =
      table::bind_to_snapshot(options.filter, table, selected, options.appended_after_snapshot_id);
  if (holds_for_any_row) scan->read_filter = filter;
  scan->plan = {.snapshot = selected.snapshot,
                .filter = std::move(filter),
                .appended_after_snapshot_id = options.appended_after_snapshot_id};
  scan->selected = selected;
  scan->limit = options.limit;
  scan->cancelled = options.cancelled;
  scan->context = std::make_shared<const ScanContext>(std::move(table), Caching::kOn);
  return scan;
}

BatchStream stream_of(const Scan::Impl& scan, std::shared_ptr<arrow::RecordBatchReader> batches) {
  return data::to_batch_stream(
      scan.schema, data::make_batch_reader(batches->schema(), [batches, cancelled = scan.cancelled] {
        const CancelScope scope(cancelled);
        throw_if_cancelled();
        return data::next_batch(*batches);
      }));
}

BatchStream read_planned(const Scan::Impl& scan, std::vector<ScanTask> tasks) {
  return stream_of(scan, rows::read_table(scan.context->table(), std::move(tasks), scan.schema,
                                          scan.plan.filter, scan.limit, Caching::kOn)
                             .batches);
}

class CancellableReads final : public ForwardingFileIO {
 public:
  CancellableReads(std::shared_ptr<FileIO> target, std::function<bool()> cancelled)
      : ForwardingFileIO(std::move(target)), cancelled_(std::move(cancelled)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    if (cancelled_()) throw CancelledError("the read was cancelled");
    return ForwardingFileIO::open(location, size_hint);
  }

 private:
  std::function<bool()> cancelled_;
};

}  // namespace

const Schema& Scan::schema() const { return impl_->schema; }

std::optional<int64_t> Scan::snapshot_id() const {
  const Snapshot* snapshot = impl_->plan.snapshot;
  return snapshot != nullptr ? std::optional(snapshot->snapshot_id) : std::nullopt;
}

std::vector<ScanTask> Scan::plan_files() const {
  const CancelScope scope(impl_->cancelled);
  note_read(impl_->context->table(), impl_->selected, impl_->read_filter);
  return bergy::plan_files(impl_->context->table(), impl_->plan).tasks;
}

BatchStream Scan::to_arrow() const { return read_planned(*impl_, plan_files()); }

BatchStream Scan::to_arrow(const ScanTask& task) const {
  return stream_of(*impl_, data::read_task(impl_->context, task, {impl_->schema, impl_->plan.filter}));
}

Scan make_scan(TableState table, const ScanOptions& options) {
  return Scan(bind_scan(std::move(table), options));
}

BatchStream read_tasks(TableState table, const ScanOptions& options, std::vector<ScanTask> tasks) {
  return read_planned(*bind_scan(std::move(table), options), std::move(tasks));
}

int64_t count_rows(const TableState& table, const ScanOptions& options) {
  const CancelScope scope(options.cancelled);
  const auto scan = bind_scan(table, options);
  note_read(table, scan->selected, scan->read_filter);
  Pruners pruners(scan->plan.filter, *table.metadata);
  PlanRequest request = scan->plan;
  if (const auto id = counting_column(*table.metadata); id && request.stats_of)
    request.stats_of->push_back(*id);
  std::vector<ScanTask> tasks = bergy::plan_files(table, request).tasks;
  const auto known = std::ranges::stable_partition(tasks, [&](const ScanTask& task) {
    return !is_enabled(Shortcut::kWholeFileMatches) || !is_countable(task) ||
           !is_proven_to_match(task.file, pruners);
  });
  std::vector<const ScanTask*> counted;
  for (const ScanTask& task : known) counted.push_back(&task);
  int64_t count = 0;
  for (const int64_t rows : count_live_rows(*scan->context, counted)) count += rows;
  tasks.erase(known.begin(), known.end());
  const rows::RowStream rest = rows::read_table(scan->context->table(), std::move(tasks), Schema(),
                                                scan->plan.filter, scan->limit, Caching::kOn);
  while (const data::BatchPtr batch = data::next_batch(*rest.batches)) count += batch->num_rows();
  return std::min(count, scan->limit.value_or(count));
}

TableState cancellable(TableState table, std::function<bool()> cancelled) {
  table.io = std::make_shared<CancellableReads>(std::move(table.io), std::move(cancelled));
  return table;
}

BatchStream read_changelog(const TableState& table, const ChangelogOptions& options,
                           const ChangePairing& pairing) {
  rows::RowStream rows = rows::changes_of(table, options, pairing);
  return data::to_batch_stream(rows.schema, std::move(rows.batches));
}

BatchStream read_metadata_table(const TableState& table, std::string_view name,
                                const SnapshotSelector& snapshot) {
  rows::RowStream rows = rows::open_metadata_table(table, name, snapshot);
  return data::to_batch_stream(rows.schema, std::move(rows.batches));
}

}  // namespace bergy
