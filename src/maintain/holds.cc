#include "maintain/holds.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/spec/value_text.h"
#include "catalog/ownership/ownership.h"
#include "maintain/move/copy_marks.h"

namespace bergy::maintain {

int64_t publication_awaited_until(const TableMetadata& metadata) {
  const Snapshot* head = metadata.current_snapshot();
  if (head == nullptr) return 0;
  const auto builds_on_head = [&](const auto& snapshot) {
    return snapshot->parent_snapshot_id == head->snapshot_id;
  };
  const auto branches_at_head = [&](const auto& ref) {
    return ref.first != kMainBranch && !ref.second.is_tag && ref.second.snapshot_id == head->snapshot_id;
  };
  if (std::ranges::none_of(metadata.snapshots, builds_on_head) &&
      std::ranges::none_of(metadata.refs, branches_at_head))
    return 0;
  return metadata.last_updated_ms + (7 * kDayMs);
}

std::optional<std::string> reason_to_leave_alone(const Survey& survey, const Properties& notes,
                                                 bool seeks_second_name) {
  if (!survey.policy.is_enabled) return formatted("the policy {}enabled is false", table::kPolicyPrefix);
  if (is_reserve_copy(survey.metadata())) return "it is a copy that nothing else has written to";
  if (const auto reason = catalog::evident_reason_to_keep_files(survey.job.name, survey.table, notes))
    return formatted("it {}{}{}", reason->fact, reason->way_out.empty() ? "" : ". ", reason->way_out);
  // Whoever reads this may have no right to the other name.
  if (seeks_second_name && catalog::reason_to_keep_files(*survey.job.catalog, survey.job.name, survey.table))
    return "it is also registered under another name, which uses the same files";
  return std::nullopt;
}

std::vector<std::string> partial_holds(const Survey& survey) {
  std::vector<std::string> holds;
  if (const int64_t until_ms = publication_awaited_until(survey.metadata()); until_ms > survey.now) {
    holds.push_back(formatted(
        "main could be fast-forwarded to a branch or a staged snapshot, so the server rewrites no file and "
        "deletes no old row until that is published or removed, or the table stays idle until {}",
        describe_time(until_ms)));
  }
  if ((survey.policy.keep_history_ms || survey.policy.keep_orphans_ms) &&
      !bool_property(survey.metadata().properties, "gc.enabled", true))
    holds.emplace_back("gc.enabled is false, so no snapshot expires and no file is deleted");
  return holds;
}

}  // namespace bergy::maintain
