#include "maintain/cures/daily_tags.h"

#include <algorithm>

#include "base/time/calendar.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/value_text.h"

namespace bergy::maintain {
namespace {

constexpr std::string_view kDailyTagPrefix = "bergy-daily-";

/// Such names sort as their days do.
std::string tag_of_day(int64_t day) { return std::string(kDailyTagPrefix) + to_text(day, types::date()); }

bool is_daily_tag(const std::pair<const std::string, SnapshotRef>& ref) {
  return ref.second.is_tag && ref.first.starts_with(kDailyTagPrefix) &&
         ref.first.size() == tag_of_day(0).size();
}

std::optional<int64_t> snapshot_before(const TableState& table, int64_t time_ms) {
  try {
    const std::optional<int64_t> id = snapshot_id_at(table, time_ms - 1);
    return id && table.metadata->find_snapshot(*id) != nullptr ? id : std::nullopt;
  } catch (const InvalidInputError&) {
    return std::nullopt;  // It has expired, and a later one would not be that day's.
  }
}

}  // namespace

table::MetadataUpdates daily_tag_updates(const TableState& table, const table::Policy& policy, int64_t now) {
  table::MetadataUpdates updates;
  if (policy.daily_tags == 0) return updates;
  const int64_t today = floor_div(now, kDayMs);
  const std::string oldest_kept = tag_of_day(today - policy.daily_tags);
  for (const auto& ref : table.metadata->refs) {
    if (is_daily_tag(ref) && ref.first < oldest_kept)
      updates.emplace_back(table::update::RemoveSnapshotRef{ref.first});
  }
  const std::string name = tag_of_day(today - 1);
  if (table.metadata->refs.contains(name)) return updates;
  if (const std::optional<int64_t> id = snapshot_before(table, today * kDayMs)) {
    // Iceberg counts a tag's age from its snapshot, so a quiet table's would expire as soon as it is made.
    updates.emplace_back(table::update::SetSnapshotRef{
        name, {.snapshot_id = *id, .is_tag = true, .max_ref_age_ms = INT64_MAX}});
  }
  return updates;
}

int64_t count_daily_tags(const TableMetadata& metadata) {
  return std::ranges::count_if(metadata.refs, is_daily_tag);
}

}  // namespace bergy::maintain
