#include "maintain/cures/daily_tags.h"

#include <algorithm>
#include <map>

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

/// The last state of each of the policy's days that has no tag, as far back as the history reaches.
std::map<int64_t, int64_t> untagged_days(const TableState& table, const table::Policy& policy,
                                         int64_t today) {
  const TableMetadata& metadata = *table.metadata;
  std::map<int64_t, int64_t> states;
  for (int64_t day = today - 1; day >= today - policy.daily_tags; --day) {
    const int64_t end_ms = ((day + 1) * kDayMs) - 1;
    // That day's state has expired, if it had any, and a later one would not be that day's.
    if (metadata.snapshot_log.empty() || metadata.snapshot_log.front().timestamp_ms > end_ms) break;
    if (metadata.refs.contains(tag_of_day(day))) continue;
    const std::optional<int64_t> id = snapshot_id_at(table, end_ms);
    if (id && metadata.find_snapshot(*id) != nullptr) states[day] = *id;
  }
  return states;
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
  for (const auto& [day, id] : untagged_days(table, policy, today)) {
    // Iceberg counts a tag's age from its snapshot, so a quiet table's would expire as soon as it is made.
    updates.emplace_back(table::update::SetSnapshotRef{
        tag_of_day(day), {.snapshot_id = id, .is_tag = true, .max_ref_age_ms = INT64_MAX}});
  }
  return updates;
}

int64_t count_overdue_daily_tags(const TableState& table, const table::Policy& policy, int64_t now) {
  const int64_t today = floor_div(now, kDayMs);
  std::map<int64_t, int64_t> days = untagged_days(table, policy, today);
  days.erase(today - 1);
  return std::ssize(days);
}

int64_t count_daily_tags(const TableMetadata& metadata) {
  return std::ranges::count_if(metadata.refs, is_daily_tag);
}

}  // namespace bergy::maintain
