#include "bergy/engine/distinct_counts.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"

namespace bergy {
namespace {

constexpr std::string_view kSketchType = "apache-datasketches-theta-v1";

int64_t as_count(double estimate) { return static_cast<int64_t>(std::clamp(estimate, 1.0, 1e18)); }

/// 0 if its summary does not say.
double summarised_rows(const Snapshot& snapshot) {
  const auto found = snapshot.summary.find("total-records");
  return found == snapshot.summary.end() ? 0 : static_cast<double>(parse_integer(found->second).value_or(0));
}

/// A column in which most rows differed, such as a key, has grown with the table since it was counted.
int64_t grown(int64_t count, const Snapshot* counted, const Snapshot& wanted) {
  const double before = counted != nullptr ? summarised_rows(*counted) : 0;
  const double now = summarised_rows(wanted);
  const auto distinct = static_cast<double>(count);
  return as_count(before > 0 && now > before && 2 * distinct > before ? distinct * now / before : distinct);
}

}  // namespace

std::map<int32_t, int64_t> recorded_distinct_counts(const TableMetadata& metadata, const Snapshot& snapshot) {
  std::map<int32_t, int64_t> counts;
  std::map<int32_t, int64_t> sequence_numbers;
  for (const StatisticsFile& file : metadata.statistics) {
    if (file.json.find(kSketchType) == std::string::npos) continue;
    try {
      const JsonDocument entry(file.json);
      const Snapshot* counted = metadata.find_snapshot(file.snapshot_id);
      for (const Json blob : items_of(entry.root(), "blob-metadata")) {
        const std::vector<Json> fields = items_of(blob, "fields");
        const int64_t sequence_number = find_int64(blob, "sequence-number").value_or(0);
        const std::optional<int64_t> count = parse_integer(properties_of(blob, "properties")["ndv"]);
        if (string_or_empty(blob, "type") != kSketchType || fields.size() != 1 || !count ||
            sequence_number > snapshot.sequence_number ||
            sequence_number < sequence_numbers[fields[0].as_int32()])
          continue;
        sequence_numbers[fields[0].as_int32()] = sequence_number;
        counts[fields[0].as_int32()] = grown(*count, counted, snapshot);
      }
    } catch (const CorruptFileError&) {  // NOLINT(bugprone-empty-catch): statistics are only a hint.
    }
  }
  return counts;
}

std::optional<int64_t> distinct_count_by_bounds(std::span<const ScanTask> tasks, const Field& column) {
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
  return as_count(std::min(rows, highest - lowest + 1));
}

}  // namespace bergy
