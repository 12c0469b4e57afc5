#include "bergy/engine/known_answers.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/arrow/io.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/deletes/deletes.h"
#include "data/read/task_reader.h"

namespace bergy {
namespace {

/// The outermost bound on one side, and the task that has it.
struct Extreme {
  Value value;
  const ScanTask* task = nullptr;
  /// Bounds that are equal can only be values.
  bool is_certain = false;
};

bool is_a_value(const std::shared_ptr<const ScanContext>& context, const Extreme& extreme,
                const Field& column) {
  if (extreme.is_certain) return true;
  const Filter equal = Filter::test(Op::kIn, column, {extreme.value});
  return data::next_batch(*data::read_task(context, *extreme.task, {.filter = equal})) != nullptr;
}

}  // namespace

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

std::optional<int64_t> count_live_rows(const ScanContext& context, std::span<const ScanTask> tasks) {
  std::atomic<int64_t> live = 0;
  std::vector<const ScanTask*> with_vectors;
  for (const ScanTask& task : tasks) {
    if (!is_countable(task)) return std::nullopt;
    live += task.file.record_count;
    if (!task.deletes.empty()) with_vectors.push_back(&task);
  }
  parallel_for_files(context.table().metadata->location, with_vectors.size(), [&](size_t i) {
    const ScanTask& task = *with_vectors[i];
    // The rank leaves out positions beyond the file's end, which delete nothing.
    if (task.file.record_count > 0)
      live -= static_cast<int64_t>(data::position_deletes(context, task)->rank(task.file.record_count - 1));
  });
  return live.load();
}

std::optional<std::pair<Value, Value>> find_extremes(const std::shared_ptr<const ScanContext>& context,
                                                     std::span<const ScanTask> tasks, const Field& column) {
  if (!is_enabled(Shortcut::kExtremesFromMetadata)) return std::nullopt;
  // The bounds of strings are mostly cut short.
  if (!is_number(column.type) && !is_temporal(column.type)) return std::nullopt;
  Extreme lowest;
  Extreme highest;
  for (const ScanTask& task : tasks) {
    const std::optional<ColumnStats> stats = task.file.stats.find(column.id);
    // Java rounds the bounds that it takes from ORC, and not always outwards.
    if (!stats || task.file.format != FileFormat::kParquet) return std::nullopt;
    const ValueRange range = range_of(*stats, column.type, task.file.record_count);
    if (range.may_have_nan) return std::nullopt;
    if (!range.may_have_ordinary) continue;
    // A zero may have been widened to take in the other zero.
    if (range.lower.is_null() || range.upper.is_null() || range.lower == Value(-0.0) ||
        range.upper == Value(0.0))
      return std::nullopt;
    const bool is_certain = range.lower == range.upper && task.deletes.empty() && stats->null_count >= 0 &&
                            stats->null_count < stats->value_count;
    if (lowest.task == nullptr || std::is_lt(compare(range.lower, lowest.value)))
      lowest = {range.lower, &task, is_certain};
    if (highest.task == nullptr || std::is_gt(compare(range.upper, highest.value)))
      highest = {range.upper, &task, is_certain};
  }
  if (lowest.task == nullptr || !is_a_value(context, lowest, column) || !is_a_value(context, highest, column))
    return std::nullopt;
  return std::pair(lowest.value, highest.value);
}

std::optional<int64_t> estimate_distinct(std::span<const ScanTask> tasks, const Field& column) {
  double rows = 0;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (const ScanTask& task : tasks) {
    const std::optional<ColumnStats> stats = task.file.stats.find(column.id);
    if (!stats) return std::nullopt;
    const ValueRange range = range_of(*stats, column.type, task.file.record_count);
    if (!range.may_have_ordinary) continue;
    if (range.lower.is_null() || range.upper.is_null()) return std::nullopt;
    rows += static_cast<double>(task.file.record_count);
    lowest = std::min(lowest, static_cast<double>(range.lower.as_integer()));
    highest = std::max(highest, static_cast<double>(range.upper.as_integer()));
  }
  return static_cast<int64_t>(std::clamp(std::min(rows, highest - lowest + 1), 1.0, 1e18));
}

}  // namespace bergy
