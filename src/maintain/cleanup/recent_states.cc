#include "maintain/cleanup/recent_states.h"

#include <algorithm>

#include "catalog/metadata_files.h"

namespace bergy::maintain {
namespace {

class RecentStates {
 public:
  RecentStates(const TableMetadata& metadata, int64_t age_ms, int64_t now)
      : metadata_(metadata), age_ms_(age_ms), now_(now) {}

  /// It also has the rollbacks of `main`.
  void add_snapshot_log() {
    const auto main = metadata_.refs.find(kMainBranch);
    const int64_t limit = main != metadata_.refs.end() ? limit_of(main->second) : table_limit();
    const auto& log = metadata_.snapshot_log;
    for (size_t i = 0; i < log.size(); ++i) {
      const int64_t left_ms = i + 1 < log.size() ? log[i + 1].timestamp_ms : metadata_.last_updated_ms;
      if (left_ms >= limit) ids.insert(log[i].snapshot_id);
    }
  }

  /// A snapshot was the head of its branch until its child was made.
  void add_parents() {
    std::set<int64_t> on_a_branch;
    for (const auto& [name, ref] : metadata_.refs) {
      if (ref.is_tag) continue;
      for (const Snapshot* snapshot : metadata_.ancestry(ref.snapshot_id)) {
        on_a_branch.insert(snapshot->snapshot_id);
        add_parent_of(*snapshot, limit_of(ref));
      }
    }
    for (const auto& snapshot : metadata_.snapshots) {
      if (!on_a_branch.contains(snapshot.id())) add_parent_of(*snapshot, table_limit());
    }
  }

  void add_refs_of(const TableMetadata& version, int64_t replaced_ms) {
    for (const auto& [name, ref] : version.refs) {
      if (replaced_ms >= limit_of(ref)) ids.insert(ref.snapshot_id);
    }
  }

  int64_t earliest_limit() const {
    int64_t limit = table_limit();
    for (const auto& [name, ref] : metadata_.refs) limit = std::min(limit, limit_of(ref));
    return limit;
  }

  std::set<int64_t> ids;

 private:
  int64_t table_limit() const { return now_ - age_ms_; }
  int64_t limit_of(const SnapshotRef& ref) const { return now_ - ref.max_snapshot_age_ms.value_or(age_ms_); }

  void add_parent_of(const Snapshot& child, int64_t limit) {
    if (child.parent_snapshot_id && child.timestamp_ms >= limit) ids.insert(*child.parent_snapshot_id);
  }

  const TableMetadata& metadata_;
  int64_t age_ms_;
  int64_t now_;
};

}  // namespace

void for_each_version_since(
    const Job& job, const TableState& table, int64_t since_ms,
    const std::function<void(const TableState& version, int64_t replaced_ms)>& visit) {
  const TableMetadata& metadata = *table.metadata;
  std::multiset<int64_t> snapshot_times;
  for (const auto& snapshot : metadata.snapshots) snapshot_times.insert(snapshot->timestamp_ms);
  bool is_first = true;
  const auto& log = metadata.metadata_log;
  const auto made_ms = [&](size_t i) {
    return i < log.size() ? log[i].timestamp_ms : metadata.last_updated_ms;
  };
  const auto snapshot_follows = [&](size_t i) {
    const auto next = snapshot_times.upper_bound(made_ms(i));
    return next != snapshot_times.end() && *next <= made_ms(i + 1);
  };
  for (size_t i = 0; i < log.size(); ++i) {
    const int64_t replaced_ms = made_ms(i + 1);
    if (replaced_ms < since_ms) continue;
    // The files are large, and a commit that adds a snapshot seldom takes anything away. The next commit is
    // asked too, since its snapshot may have been made in the same millisecond as this one.
    if (!is_first && snapshot_follows(i) && snapshot_follows(i + 1)) continue;
    job.check_cancelled();
    if (const auto version = catalog::read_table_if_whole(table.name, log[i].metadata_file, table.io)) {
      visit(*version, replaced_ms);
      is_first = false;
    }
  }
}

std::set<int64_t> recently_current(const Job& job, const TableState& table, int64_t age_ms, int64_t now) {
  RecentStates states(*table.metadata, age_ms, now);
  states.add_snapshot_log();
  states.add_parents();
  states.add_refs_of(*table.metadata, now);
  // Only earlier versions know of a branch or tag that was dropped, or moved to a snapshot that existed.
  for_each_version_since(job, table, states.earliest_limit(),
                         [&](const TableState& version, int64_t replaced_ms) {
                           states.add_refs_of(*version.metadata, replaced_ms);
                         });
  return std::move(states.ids);
}

}  // namespace bergy::maintain
