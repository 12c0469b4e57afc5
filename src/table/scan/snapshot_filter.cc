#include "table/scan/snapshot_filter.h"

#include "bergy/spec/file_ranges.h"
#include "bergy/spec/terms.h"

namespace bergy::table {
namespace {

/// The range of the field in the request's files; every row, if a file has no bounds.
Filter extent_of(const TableState& table, const PlanRequest& request, const Field& field) {
  // ORC's bounds may have been rounded to milliseconds.
  constexpr int64_t kNanosPerMilli = 1'000'000;
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  bool is_bounded = true;
  plan_files(table, request, [&](const std::vector<ScanTask>& tasks) {
    for (const auto& [file, deletes] : tasks) {
      ValueRange range = proven_range(file, field, *table.metadata);
      int64_t slack = 0;
      if (const auto stats = file.stats.find(field.id); stats && range.lower.is_null()) {
        range = range_of(*stats, field.type, file.record_count);
        slack = field.type.kind() > TypeKind::kDate ? kNanosPerMilli : 0;
      }
      if (!range.may_have_ordinary) continue;
      is_bounded = is_bounded && range.lower.is_integer() && range.upper.is_integer();
      if (!is_bounded) return;
      lowest = std::min(lowest, std::max(range.lower.as_integer(), INT64_MIN + slack) - slack);
      highest = std::max(highest, std::min(range.upper.as_integer(), INT64_MAX - slack) + slack);
    }
  });
  if (!is_bounded) return {};
  if (lowest > highest) return Filter::never();
  return Filter::all_of(
      {Filter::test(Op::kGreaterEqual, field, {lowest}), Filter::test(Op::kLessEqual, field, {highest})});
}

}  // namespace

SnapshotFilter bind_to_snapshot(const Expression& expression, const TableState& table,
                                const SelectedSnapshot& selected,
                                std::optional<int64_t> appended_after_snapshot_id) {
  SnapshotFilter result;
  result.filter = bind_filter(expression, *selected.schema, [&](const Field& field, const Filter& known) {
    result.holds_for_any_row = false;
    return extent_of(table, {selected.snapshot, known, std::vector{field.id}, appended_after_snapshot_id},
                     field);
  });
  return result;
}

}  // namespace bergy::table
