#include "table/evolve/expiry.h"

#include <unordered_set>
#include <utility>
#include <vector>

#include "bergy/error.h"
#include "table/properties.h"

namespace bergy::table {

MetadataUpdates choose_expired(const TableMetadata& metadata, int64_t older_than_ms,
                               std::optional<int32_t> retain_last, int64_t now) {
  const Properties& properties = metadata.properties;
  if (!bool_property(properties, "gc.enabled", true)) {
    throw InvalidInputError("cannot expire snapshots: the table has gc.enabled=false");
  }
  const int64_t max_ref_age = integer_property(properties, "history.expire.max-ref-age-ms", INT64_MAX);
  const int64_t min_to_keep =
      retain_last ? *retain_last : integer_property(properties, "history.expire.min-snapshots-to-keep", 1, 1);
  MetadataUpdates updates;
  std::unordered_set<int64_t> kept;
  std::unordered_set<int64_t> on_a_branch;
  for (const auto& [name, ref] : metadata.refs) {
    const std::vector<const Snapshot*> history = metadata.ancestry(ref.snapshot_id);
    if (name != kMainBranch &&
        (history.empty() || now - history.front()->timestamp_ms > ref.max_ref_age_ms.value_or(max_ref_age))) {
      updates.emplace_back(update::RemoveSnapshotRef{name});
      continue;
    }
    kept.insert(ref.snapshot_id);
    const int64_t limit = ref.max_snapshot_age_ms ? now - *ref.max_snapshot_age_ms : older_than_ms;
    const int64_t count = ref.min_snapshots_to_keep ? *ref.min_snapshots_to_keep : min_to_keep;
    for (int64_t i = 0; !ref.is_tag && i < std::ssize(history); ++i) {
      on_a_branch.insert(history[i]->snapshot_id);
      if (i < count || history[i]->timestamp_ms >= limit) kept.insert(history[i]->snapshot_id);
    }
  }
  update::RemoveSnapshots expired;
  for (const auto& snapshot : metadata.snapshots) {
    const int64_t id = snapshot->snapshot_id;
    if (!kept.contains(id) && (on_a_branch.contains(id) || snapshot->timestamp_ms < older_than_ms)) {
      expired.snapshot_ids.push_back(id);
    }
  }
  if (!expired.snapshot_ids.empty()) updates.emplace_back(std::move(expired));
  return updates;
}

}  // namespace bergy::table
