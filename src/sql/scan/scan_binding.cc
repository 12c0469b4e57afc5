#include "sql/scan/scan_binding.h"

#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/shortcuts.h"
#include "bergy/engine/known_answers.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "sql/errors.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/scan/part_reader.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

// The least and greatest values of a column over all of a scan's files, looked up when DuckDB asks.
class Extremes : public duckdb::PartitionRowGroup {
 public:
  Extremes(const ScanBinding& scan, std::shared_ptr<const ScanContext> context)
      : scan_(scan), context_(std::move(context)) {}

  duckdb::unique_ptr<duckdb::BaseStatistics> GetColumnStatistics(
      const duckdb::StorageIndex& column) override {
    const std::vector<Field>& fields = scan_.source().selected.schema->fields;
    if (column.GetPrimaryIndex() >= fields.size() || column.HasChildren()) return nullptr;
    const Field& field = fields[column.GetPrimaryIndex()];
    // DuckDB asks once for `min` and once for `max`.
    const auto [known, is_new] = by_field_.try_emplace(field.id);
    if (is_new) {
      known->second =
          guarded([&] { return find_extremes(context_, scan_.plan_with_stats({field.id})->tasks, field); });
    }
    const std::optional<std::pair<Value, Value>>& extremes = known->second;
    if (!extremes) return nullptr;
    const auto& [lowest, highest] = *extremes;
    duckdb::BaseStatistics result = duckdb::BaseStatistics::CreateUnknown(to_duckdb(field.type));
    duckdb::NumericStats::SetMin(result, to_duckdb(lowest, field.type));
    duckdb::NumericStats::SetMax(result, to_duckdb(highest, field.type));
    return result.ToUnique();
  }

  bool MinMaxIsExact(const duckdb::BaseStatistics& /*stats*/,
                     const duckdb::StorageIndex& /*column*/) override {
    return true;
  }

 private:
  const ScanBinding& scan_;
  std::shared_ptr<const ScanContext> context_;
  std::map<int32_t, std::optional<std::pair<Value, Value>>> by_field_;
};

// None if there are so many that their statistics would swell the plan.
std::vector<int32_t> likely_keys(const std::vector<Field>& columns) {
  constexpr size_t kMostKeys = 8;
  std::vector<int32_t> ids;
  for (const Field& column : columns) {
    const TypeKind kind = column.type.kind();
    if (column.id < field_ids::kFirstReserved &&
        (kind == TypeKind::kInt || kind == TypeKind::kLong || kind == TypeKind::kDate))
      ids.push_back(column.id);
  }
  if (ids.size() > kMostKeys) ids.clear();
  return ids;
}

int32_t metadata_field_id(duckdb::column_t column) {
  namespace ids = field_ids;
  switch (column) {
    case kFileColumn: return ids::kFile;
    case kPosColumn: return ids::kPos;
    case kSpecIdColumn: return ids::kSpecId;
    case kPartitionColumn: return ids::kPartition;
    case kRowIdColumn: return ids::kRowId;
    case kLastUpdatedColumn: return ids::kLastUpdatedSequenceNumber;
    default: return kNoFieldId;
  }
}

}  // namespace

duckdb::virtual_column_map_t virtual_columns(const TableMetadata& metadata) {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN));
  for (duckdb::column_t column = kFileColumn; column <= kLastUpdatedColumn; ++column) {
    if (column >= kRowIdColumn && metadata.format_version < 3) continue;
    const Field field = metadata_column(metadata, metadata_field_id(column));
    if (column == kPartitionColumn && field.type.fields().empty()) continue;
    columns.emplace(column, duckdb::TableColumn(field.name, to_duckdb(field.type)));
  }
  return columns;
}

std::vector<Field> ScanBinding::fields_of(const duckdb::vector<duckdb::ColumnIndex>& columns) const {
  std::vector<Field> fields;
  for (const duckdb::ColumnIndex& column : columns) {
    if (!column.IsVirtualColumn()) {
      fields.push_back(source_.selected.schema->fields.at(column.GetPrimaryIndex()));
    } else if (const int32_t id = metadata_field_id(column.GetPrimaryIndex()); id != kNoFieldId) {
      fields.push_back(metadata_column(*source_.table.metadata, id));
    } else {
      fields.push_back({.id = kNoFieldId, .type = types::boolean()});
    }
  }
  return fields;
}

void ScanBinding::push_down(duckdb::ClientContext& context, const duckdb::LogicalGet& get,
                            duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions) {
  const std::vector<Field> columns = fields_of(get.GetColumnIds());
  if (!plan_) key_ids_ = likely_keys(columns);
  std::vector<Pushdown> pushed;
  for (const auto& condition : conditions) {
    const Filter& part =
        pushed.emplace_back(sql::push_down(context, *condition, get.table_index, columns)).filter;
    // The optimiser offers the same condition more than once.
    const bool is_known =
        part == filter_ || (filter_.op == Op::kAnd && std::ranges::count(filter_.children, part) > 0);
    if (part.is_always() || is_known) continue;
    filter_ = Filter::all_of({filter_, part});
    plan_.reset();
  }
  for (size_t i = pushed.size(); i-- > 0;) {
    if (pushed[i].exact && every_row_passes(pushed[i].filter)) conditions.erase_at(i);
  }
  has_remaining_conditions_ = has_remaining_conditions_ || !conditions.empty();
}

bool ScanBinding::every_row_passes(const Filter& filter) const {
  if (!is_enabled(Shortcut::kWholeFileMatches)) return false;
  const TableMetadata& metadata = *source_.table.metadata;
  // Only a test on partitioned columns is likely to hold for whole files.
  for (const int32_t id : referenced_fields(filter)) {
    if (std::ranges::count(metadata.spec().fields, id, &PartitionField::source_id) == 0) return false;
  }
  Pruners pruners(filter, metadata);
  return std::ranges::all_of(plan()->tasks, [&](const ScanTask& task) {
    return pruners.of(task.file.spec_id).all_match(task.file);
  });
}

std::shared_ptr<const ScanPlan> ScanBinding::plan() const {
  if (!plan_) plan_ = plan_anew(key_ids_);
  return plan_;
}

std::shared_ptr<const ScanPlan> ScanBinding::plan_with_stats(std::vector<int32_t> field_ids) const {
  const std::vector<int32_t> filtered = referenced_fields(filter_);
  const bool are_kept = std::ranges::all_of(field_ids, [&](int32_t id) {
    return std::ranges::count(key_ids_, id) + std::ranges::count(filtered, id) > 0;
  });
  return are_kept ? plan() : plan_anew(std::move(field_ids));
}

std::shared_ptr<const ScanPlan> ScanBinding::plan_anew(std::vector<int32_t> stats_of) const {
  if (const auto id = counting_column(*source_.table.metadata)) stats_of.push_back(*id);
  return std::make_shared<const ScanPlan>(plan_files(
      source_.table,
      {source_.selected.snapshot, filter_, std::move(stats_of), source_.appended_after_snapshot_id}));
}

duckdb::unique_ptr<duckdb::BaseStatistics> ScanBinding::estimate_column(duckdb::column_t column) const {
  const std::vector<Field>& fields = source_.selected.schema->fields;
  if (column >= fields.size() || std::ranges::count(key_ids_, fields[column].id) == 0) return nullptr;
  const Field& field = fields[column];
  const std::optional<int64_t> distinct = estimate_distinct(plan()->tasks, field);
  if (!distinct) return nullptr;
  duckdb::BaseStatistics result = duckdb::BaseStatistics::CreateUnknown(to_duckdb(field.type));
  result.SetDistinctCount(*distinct);
  return result.ToUnique();
}

duckdb::vector<duckdb::PartitionStatistics> ScanBinding::exact_totals() const {
  if (has_remaining_conditions_ || !is_enabled(Shortcut::kCountsFromMetadata)) return {};
  const auto context = std::make_shared<const ScanContext>(source_.table);
  const std::optional<int64_t> rows = count_live_rows(*context, plan()->tasks);
  if (!rows) return {};
  duckdb::PartitionStatistics totals;
  totals.count = *rows;
  totals.count_type = duckdb::CountType::COUNT_EXACT;
  totals.partition_row_group = duckdb::make_shared_ptr<Extremes>(*this, context);
  return {totals};
}

}  // namespace bergy::sql
