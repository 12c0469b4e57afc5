#include "maintain/overdue.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/properties.h"
#include "bergy/spec/value_text.h"
#include "maintain/cleanup/recent_states.h"
#include "maintain/cures/daily_tags.h"
#include "maintain/cures/old_rows.h"
#include "table/evolve/expiry.h"

namespace bergy::maintain {
namespace {

/// Bounds also match rows that have been deleted, and some files have none, so only the rows tell.
std::optional<int64_t> time_with_overdue_rows_before(Survey& survey) {
  constexpr size_t kMostFilesProbed = 16;
  if (!survey.policy.keep_rows_ms) return std::nullopt;
  OldRows old(survey, /*steps_ago=*/1);
  std::ranges::stable_partition(old.tasks, [](const ScanTask& task) { return task.deletes.empty(); });
  old.tasks.resize(std::min(old.tasks.size(), kMostFilesProbed));
  if (old.tasks.empty() || count_old_rows(survey, old, /*enough=*/1) == 0) return std::nullopt;
  return old.cutoff_ms;
}

int64_t count_overdue_snapshots(const Survey& survey) {
  const TableMetadata& metadata = survey.metadata();
  const int64_t kept_ms = survey.policy.keep_history_ms.value_or(INT64_MAX);
  if (!survey.policy.has_history_policy || kept_ms > survey.now ||
      !bool_property(metadata.properties, "gc.enabled", true))
    return 0;
  const int64_t age_ms = kept_ms + std::max(kept_ms / 4, kDayMs);
  for (const table::MetadataUpdate& update :
       table::choose_expired(metadata, survey.now - age_ms, survey.policy.keep_snapshots, survey.now)) {
    const auto* removal = std::get_if<table::update::RemoveSnapshots>(&update);
    if (removal == nullptr) continue;
    const std::set<int64_t> recent = recently_current(survey.job, survey.table, age_ms, survey.now);
    return std::ranges::count_if(removal->snapshot_ids, [&](int64_t id) { return !recent.contains(id); });
  }
  return 0;
}

}  // namespace

std::vector<std::string> overdue_policies(Survey& survey, bool may_read_files) {
  std::vector<std::string> overdue;
  const auto add = [&](std::string_view policy, const std::string& finding) {
    overdue.push_back(
        formatted("the policy {}{} is overdue: it has {}", table::kPolicyPrefix, policy, finding));
  };
  if (const auto time_ms = may_read_files ? time_with_overdue_rows_before(survey) : std::nullopt)
    add("keep-rows", "rows from before " + describe_time(*time_ms));
  if (const int64_t days = count_overdue_daily_tags(survey.table, survey.policy, survey.now); days > 0)
    add("daily-tags", count_of(days, "day") + " without a tag");
  if (const int64_t snapshots = count_overdue_snapshots(survey); snapshots > 0)
    add("keep-history", count_of(snapshots, "snapshot") + " that should have expired");
  return overdue;
}

}  // namespace bergy::maintain
