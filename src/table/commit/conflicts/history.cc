#include "table/commit/conflicts/history.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "table/commit/conflicts/validation_rules.h"
#include "table/scan/manifests.h"

namespace bergy::table {

std::vector<const Snapshot*> snapshots_since(const TableMetadata& metadata, std::string_view ref,
                                             std::optional<int64_t> seen) {
  std::vector<const Snapshot*> snapshots;
  std::optional<int64_t> reached;
  if (const Snapshot* head = metadata.snapshot_of_ref(ref)) {
    snapshots = metadata.ancestry(head->snapshot_id, seen);
    reached = snapshots.empty() ? head->snapshot_id : snapshots.back()->parent_snapshot_id;
  }
  if (reached != seen && is_enforced(Rule::kUnbrokenHistory)) {
    throw ConflictError(formatted(
        "the history of {} no longer leads back to {}, which this change read: the table was rolled back or "
        "replaced, rows were erased, or snapshots have expired",
        ref, seen ? formatted("snapshot {}", *seen) : "the empty table"));
  }
  std::ranges::reverse(snapshots);
  return snapshots;
}

bool has_other_rows(const TableMetadata& before, const TableMetadata& now) {
  return std::ranges::any_of(now.refs, [&](const auto& ref) {
    const Snapshot* seen = before.snapshot_of_ref(ref.first);
    if (seen == nullptr) return ref.first == kMainBranch;
    if (seen->snapshot_id == ref.second.snapshot_id) return false;
    const std::vector<const Snapshot*> since = now.ancestry(ref.second.snapshot_id, seen->snapshot_id);
    return since.empty() || since.back()->parent_snapshot_id != seen->snapshot_id ||
           std::ranges::any_of(since, [](const Snapshot* other) { return other->operation != "replace"; });
  });
}

void for_each_changed_file(const TableState& table, const Snapshot& snapshot, const Region& region,
                           const std::function<void(const ManifestEntry&)>& visit) {
  for (const ManifestFile& manifest : load_manifests(table, snapshot)) {
    if (manifest.added_snapshot_id.value_or(snapshot.snapshot_id) != snapshot.snapshot_id) continue;
    // The counts are trusted only where no row can have changed.
    if (snapshot.operation == "replace" && manifest.added_files_count == 0 &&
        manifest.deleted_files_count == 0)
      continue;
    ManifestReadOptions options;
    if (manifest.content == ManifestContent::kData) options.stats_of = region.stats_of();
    for_each_entry(table, manifest, options, [&](const ManifestEntry& entry) {
      if (entry.snapshot_id == snapshot.snapshot_id && entry.status != EntryStatus::kExisting) visit(entry);
    });
  }
}

}  // namespace bergy::table
