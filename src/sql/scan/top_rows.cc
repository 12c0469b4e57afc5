#include "sql/scan/top_rows.h"

#include <algorithm>

#include "base/shortcuts.h"
#include "bergy/engine/top_rows.h"
#include "bergy/error.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

Filter reaching(const WantedRows& wanted, Value boundary, bool takes_ties) {
  const Op op = wanted.extreme == Extreme::kLeast ? (takes_ties ? Op::kLessEqual : Op::kLess)
                                                  : (takes_ties ? Op::kGreaterEqual : Op::kGreater);
  return Filter::any_of({Filter::test(op, wanted.field, {std::move(boundary)}),
                         wanted.has_nulls_first ? Filter::test(Op::kIsNull, wanted.field) : Filter::never()});
}

}  // namespace

Filter WantedRows::within_boundary() const {
  if (!boundary || !is_enabled(Shortcut::kRunTimePruning)) return {};
  const std::scoped_lock lock(boundary->lock);
  if (!boundary->initialized) return {};
  const duckdb::ExpressionType comparison = boundary->filter->comparison_type;
  try {
    return reaching(*this, from_duckdb(boundary->filter->constant, field.type),
                    comparison != duckdb::ExpressionType::COMPARE_LESSTHAN &&
                        comparison != duckdb::ExpressionType::COMPARE_GREATERTHAN);
  } catch (const InvalidInputError&) {
    return {};  // Such as the date `infinity`, which Iceberg does not have.
  }
}

HeadStart start_with_best(const WantedRows& wanted, const std::shared_ptr<const ScanContext>& context,
                          std::vector<const ScanTask*>& tasks, int64_t part_bytes) {
  // With fewer rows, opening the file twice costs more than it saves.
  constexpr int64_t kFewestRows = 4096;
  // The last row group of a file may be short.
  constexpr size_t kMostRanges = 2;
  if (tasks.empty() || !is_enabled(Shortcut::kTopNOrder)) return {};
  sort_by_bounds(tasks, wanted.field, wanted.extreme, *context->table().metadata);
  HeadStart start{split_from_extreme(*context, tasks[0]->file, wanted.field, wanted.extreme, part_bytes)};
  if (!wanted.filter || !is_enabled(Shortcut::kRunTimePruning)) return start;

  // Files that are too small to fill the top-N set no boundary themselves.
  const ScanTask* probed = nullptr;
  size_t rows = 0;
  for (size_t i = 0; i < tasks.size() && rows < wanted.count; ++i) {
    probed = tasks[i];
    rows += static_cast<size_t>(std::max<int64_t>(probed->file.record_count, 1));
  }
  if (probed == nullptr || probed->file.record_count < kFewestRows ||
      std::cmp_less(probed->file.record_count / 2, wanted.count))
    return start;
  std::vector<FileRange> ranges =
      probed == tasks[0]
          ? start.first_ranges
          : split_from_extreme(*context, probed->file, wanted.field, wanted.extreme, part_bytes);
  ranges.resize(std::min(ranges.size(), kMostRanges));
  Value boundary =
      find_boundary(context, *probed, ranges, *wanted.filter, wanted.field, wanted.extreme, wanted.count);
  if (!boundary.is_null()) start.filter = reaching(wanted, std::move(boundary), true);
  return start;
}

}  // namespace bergy::sql
