#include "sql/scan/scan_binding.h"

#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>

#include <algorithm>

#include "base/shortcuts.h"
#include "bergy/engine/distinct_counts.h"
#include "bergy/engine/known_answers.h"
#include "bergy/spec/file_ranges.h"
#include "bergy/spec/schemas.h"
#include "sql/scan/part_reader.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

// None if there are so many that their statistics would swell the plan.
std::vector<int32_t> likely_keys(const std::vector<Field>& columns) {
  constexpr size_t kMostKeys = 8;
  std::vector<int32_t> ids;
  for (const Field& column : columns) {
    const TypeKind kind = column.type.kind();
    if (column.id >= 0 && column.id < field_ids::kFirstReserved &&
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
    } else if (const Field* part = variants_.field_of(column.GetPrimaryIndex())) {
      fields.push_back(*part);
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
  if (conditions.empty()) return;
  const ColumnTerms terms(context, get.table_index, columns);
  std::vector<Pushdown> pushed = sql::push_down(terms, conditions, filter_);
  for (size_t i = 0; i < pushed.size(); ++i) {
    if (!pushed[i].exact) add_file_test(*conditions[i], terms);
    const bool prunes_variants = variants_.push_down(context, get.table_index, columns, conditions[i]);
    if (prunes_variants) {
      keep_statistics_of(variants_.tested_fields());
      plan_.reset();
    }
    if (!pushed[i].exact && pushed[i].filter.is_always() && !prunes_variants)
      untranslated_.emplace_back(conditions[i]->Copy().release());
    Filter narrower = narrowed(filter_, pushed[i].filter);
    if (narrower == filter_) continue;
    filter_ = std::move(narrower);
    plan_.reset();
  }
  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> remaining;
  for (size_t i = 0; i < pushed.size(); ++i) {
    if (every_row_passes(*conditions[i], pushed[i], terms)) continue;
    if (pushed[i].plain.empty()) remaining.push_back(std::move(conditions[i]));
    std::ranges::move(pushed[i].plain, std::back_inserter(remaining));
  }
  conditions = std::move(remaining);
}

std::vector<std::string> ScanBinding::conditions_that_cannot_prune() const {
  plan();  // It tries the file tests.
  std::vector<std::string> texts;
  for (const auto& condition : untranslated_) {
    const bool has_pruned = std::ranges::any_of(file_tests_, [&](const FileTest& test) {
      return test.has_skipped_a_file && test.condition->Equals(*condition);
    });
    // The optimiser offers the same condition more than once.
    if (std::string text = condition->ToString(); !has_pruned && std::ranges::count(texts, text) == 0)
      texts.push_back(std::move(text));
  }
  return texts;
}

void ScanBinding::add_file_test(const duckdb::Expression& condition, const ColumnTerms& terms) {
  if (!is_enabled(Shortcut::kFunctionPruning) || std::ranges::any_of(file_tests_, [&](const FileTest& test) {
        return test.condition->Equals(condition);
      }))
    return;
  std::shared_ptr<FileExpression> expression = FileExpression::of(condition, terms);
  if (!expression) return;
  file_tests_.push_back(
      {std::shared_ptr<const duckdb::Expression>(condition.Copy().release()), std::move(expression)});
  keep_statistics_of(terms.fields_in(condition));
  plan_.reset();
}

bool ScanBinding::FileTest::rules_out(const DataFile& file, const TableMetadata& metadata) const {
  const std::optional<duckdb::Value> value = expression->value_in(file, metadata);
  return value && !is_true(*value);
}

const duckdb::Expression* ScanBinding::failed_test(const DataFile& file) const {
  for (const FileTest& test : file_tests_) {
    if (test.rules_out(file, *source_.table.metadata)) return test.condition.get();
  }
  return nullptr;
}

bool ScanBinding::every_row_passes(const duckdb::Expression& condition, const Pushdown& pushed,
                                   const ColumnTerms& terms) const {
  // With no snapshot it would hold of every condition, and hide what the plan does with it.
  if (!is_enabled(Shortcut::kWholeFileMatches) || source_.selected.snapshot == nullptr) return false;
  const TableMetadata& metadata = *source_.table.metadata;
  // Only a test on partitioned columns is likely to hold for whole files.
  for (const int32_t id : terms.fields_in(condition)) {
    if (std::ranges::count(metadata.spec().fields, id, &PartitionField::source_id) == 0) return false;
  }
  if (!pushed.exact) {
    FileCondition test(condition, terms, metadata);
    return std::ranges::all_of(plan()->tasks, [&](const ScanTask& task) { return test.holds_in(task.file); });
  }
  Pruners pruners(pushed.filter, metadata);
  return std::ranges::all_of(plan()->tasks,
                             [&](const ScanTask& task) { return is_proven_to_match(task.file, pruners); });
}

void ScanBinding::keep_statistics_of(const std::vector<int32_t>& field_ids) {
  for (const int32_t id : field_ids) {
    if (std::ranges::count(kept_ids_, id) > 0) continue;
    kept_ids_.push_back(id);
    plan_.reset();
  }
}

void ScanBinding::read_only(ScanPlan rest, int64_t known_files) {
  plan_ = std::make_shared<const ScanPlan>(std::move(rest));
  known_files_ = known_files;
}

std::shared_ptr<const ScanPlan> ScanBinding::plan() const {
  if (!plan_) plan_ = plan_anew(key_ids_);
  has_been_planned_ = true;
  return plan_;
}

std::shared_ptr<const ScanPlan> ScanBinding::plan_with_stats(std::vector<int32_t> field_ids) const {
  const std::vector<int32_t> filtered = referenced_fields(filter_);
  const bool are_kept = std::ranges::all_of(field_ids, [&](int32_t id) {
    return std::ranges::count(key_ids_, id) + std::ranges::count(kept_ids_, id) +
               std::ranges::count(filtered, id) >
           0;
  });
  // A new plan would have the known files again.
  return are_kept || known_files_ ? plan() : plan_anew(std::move(field_ids));
}

std::shared_ptr<const ScanPlan> ScanBinding::plan_anew(std::vector<int32_t> stats_of) const {
  const TableMetadata& metadata = *source_.table.metadata;
  if (const auto id = counting_column(metadata)) stats_of.push_back(*id);
  std::ranges::copy(kept_ids_, std::back_inserter(stats_of));
  ScanPlan plan = plan_files(source_.table, {source_.selected.snapshot, filter_, std::move(stats_of),
                                             source_.appended_after_snapshot_id});
  plan.counts.files_skipped_by_stats += static_cast<int64_t>(
      std::erase_if(plan.tasks, [&](const ScanTask& task) { return !variants_.may_match(task.file); }));
  for (const FileTest& test : file_tests_) {
    const size_t skipped =
        std::erase_if(plan.tasks, [&](const ScanTask& task) { return test.rules_out(task.file, metadata); });
    plan.counts.files_skipped_by_stats += static_cast<int64_t>(skipped);
    test.has_skipped_a_file = skipped > 0;
  }
  return std::make_shared<const ScanPlan>(std::move(plan));
}

duckdb::unique_ptr<duckdb::BaseStatistics> ScanBinding::estimate_column(duckdb::column_t column) const {
  const auto& [snapshot, schema, ref] = source_.selected;
  if (column >= schema->fields.size() || !has_order(schema->fields[column].type)) return nullptr;
  const Field& field = schema->fields[column];
  std::optional<int64_t> distinct;
  if (std::ranges::count(key_ids_, field.id) > 0) distinct = distinct_count_by_bounds(plan()->tasks, field);
  if (snapshot != nullptr && is_enabled(Shortcut::kDistinctCounts)) {
    if (!recorded_distinct_)
      recorded_distinct_ = recorded_distinct_counts(*source_.table.metadata, *snapshot);
    if (const auto recorded = recorded_distinct_->find(field.id); recorded != recorded_distinct_->end())
      distinct = std::min(distinct.value_or(INT64_MAX), recorded->second);
  }
  if (!distinct) return nullptr;
  duckdb::BaseStatistics result = duckdb::BaseStatistics::CreateUnknown(to_duckdb(field.type));
  result.SetDistinctCount(*distinct);
  return result.ToUnique();
}

}  // namespace bergy::sql
