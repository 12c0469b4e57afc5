#include "bergy/engine/known_answers.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/arrow/io.h"
#include "bergy/spec/file_ranges.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/deletes/deletes.h"
#include "data/read/task_reader.h"

namespace bergy {

std::optional<int32_t> counting_column(const TableMetadata& metadata) {
  // An imported file may have its partition's value only in its folder's name.
  const auto is_partition = [&](const Field& column) {
    return std::ranges::any_of(metadata.spec().fields, [&](const PartitionField& field) {
      return field.source_id == column.id && field.transform.kind == TransformKind::kIdentity;
    });
  };
  std::optional<std::pair<bool, int32_t>> best;
  for (const Field& column : metadata.schema().fields) {
    const std::pair rank(is_partition(column), column.id);
    if (column.type.is_primitive() && (!best || rank < *best)) best = rank;
  }
  return best ? std::optional(best->second) : std::nullopt;
}

bool is_countable(const ScanTask& task) {
  if (!is_enabled(Shortcut::kCountsFromMetadata) ||
      !std::ranges::all_of(task.deletes, &DataFile::is_deletion_vector))
    return false;
  // The recorded number of rows counts only if a column has as many values.
  const DataFile& file = task.file;
  for (size_t i = 0; file.record_count >= 0 && i < file.stats.size(); ++i) {
    if (file.stats[i].value_count == file.record_count) return true;
  }
  return false;
}

std::vector<int64_t> count_live_rows(const ScanContext& context, std::span<const ScanTask* const> tasks) {
  std::vector<int64_t> live;
  std::vector<size_t> with_vectors;
  for (const ScanTask* task : tasks) {
    if (!task->deletes.empty() && task->file.record_count > 0) with_vectors.push_back(live.size());
    live.push_back(task->file.record_count);
  }
  parallel_for_files(context.table().metadata->location, with_vectors.size(), [&](size_t i) {
    const ScanTask& task = *tasks[with_vectors[i]];
    // The rank leaves out positions beyond the file's end, which delete nothing.
    live[with_vectors[i]] -=
        static_cast<int64_t>(data::position_deletes(context, task)->rank(task.file.record_count - 1));
  });
  return live;
}

std::optional<int64_t> count_nulls(const ScanTask& task, const Field& field, const TableMetadata& metadata) {
  const DataFile& file = task.file;
  if (!proven_range(file, field, metadata).may_have_null) return 0;
  const std::optional<ColumnStats> stats = file.stats.find(field.id);
  const bool is_known = stats && field.type.is_primitive() && file.format == FileFormat::kParquet &&
                        task.deletes.empty() && stats->value_count == file.record_count &&
                        stats->null_count >= 0 && stats->null_count <= stats->value_count;
  return is_known ? std::optional(stats->null_count) : std::nullopt;
}

bool has_bounds_for(const ScanTask& task, const Field& column, const TableMetadata& metadata) {
  // The bounds of strings are mostly cut short.
  if (!is_enabled(Shortcut::kExtremesFromMetadata) || (!is_number(column.type) && !is_temporal(column.type)))
    return false;
  const ValueRange range = proven_range(task.file, column, metadata);
  if (range.may_have_nan) return false;
  if (!range.may_have_ordinary) return true;
  // The ends of a partition are seldom values.
  const std::optional<ColumnStats> stats = task.file.stats.find(column.id);
  const bool are_likely_values =
      range.lower == range.upper || (stats && stats->lower_bound && task.file.format == FileFormat::kParquet);
  // A zero may have been widened to take in the other zero.
  return are_likely_values && !range.lower.is_null() && !range.upper.is_null() &&
         range.lower != Value(-0.0) && range.upper != Value(0.0);
}

std::optional<Value> find_extreme(const std::shared_ptr<const ScanContext>& context,
                                  std::span<const ScanTask* const> tasks, const Field& column,
                                  Extreme extreme, bool may_read) {
  const TableMetadata& metadata = *context->table().metadata;
  Value outermost;
  const ScanTask* holder = nullptr;
  bool is_certain = true;
  for (const ScanTask* task : tasks) {
    ValueRange range = proven_range(task->file, column, metadata);
    if (!range.may_have_ordinary) continue;
    const Value& bound = extreme == Extreme::kLeast ? range.lower : range.upper;
    const std::weak_ordering outwards = holder == nullptr            ? std::weak_ordering::greater
                                        : extreme == Extreme::kLeast ? compare(outermost, bound)
                                                                     : compare(bound, outermost);
    if (outwards < 0 || (outwards == 0 && is_certain)) continue;
    outermost = bound;
    holder = task;
    // Bounds that are equal can only be values.
    is_certain = range.lower == range.upper && task->deletes.empty() &&
                 count_nulls(*task, column, metadata).value_or(INT64_MAX) < task->file.record_count;
  }
  if (is_certain) return outermost;
  const Filter equal = Filter::test(Op::kIn, column, {outermost});
  if (may_read && data::next_batch(*data::read_task(context, *holder, {.filter = equal}))) return outermost;
  return std::nullopt;
}

}  // namespace bergy
