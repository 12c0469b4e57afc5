// Prunes manifests and files by a filter, and gives each data file the deletes that apply to it.
#include "bergy/engine/planning.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "table/scan/live_files.h"
#include "table/scan/manifests.h"

namespace bergy {
namespace table {
namespace {

// How many manifests a thread reads before the consumer gets their tasks. It bounds memory.
constexpr size_t kManifestsPerThread = 16;

struct ManifestTasks {
  std::vector<ScanTask> tasks;
  int64_t skipped_by_partition = 0;
  int64_t skipped_by_stats = 0;
};

// The manifests that the appends after `after_id` wrote, newest first.
std::vector<ManifestFile> appended_manifests(const TableState& table, const Snapshot& end, int64_t after_id) {
  std::vector<ManifestFile> manifests;
  if (end.snapshot_id == after_id) return manifests;
  for (const Snapshot* snapshot : table.metadata->ancestry(end.snapshot_id)) {
    if (snapshot->operation == "append") {
      for (ManifestFile& manifest : load_manifests(table, *snapshot)) {
        if (manifest.content != ManifestContent::kData) continue;
        if (manifest.added_snapshot_id.value_or(snapshot->snapshot_id) != snapshot->snapshot_id) continue;
        manifest.added_snapshot_id = snapshot->snapshot_id;
        manifests.push_back(std::move(manifest));
      }
    }
    if (snapshot->parent_snapshot_id == after_id) return manifests;
  }
  throw InvalidInputError(
      formatted("cannot read the appends to {} after snapshot {}: it is not an ancestor of snapshot {}, or "
                "snapshots between "
                "them have expired",
                table.name, after_id, end.snapshot_id));
}

class Planner {
 public:
  Planner(const TableState& table, const PlanRequest& request)
      : table_(table), request_(request), pruners_(request.filter, *table.metadata) {}

  PlanCounts run(const std::function<void(std::vector<ScanTask>)>& consume) {
    std::vector<ManifestFile> manifests;
    for (ManifestFile& manifest : oldest_first(listed_manifests())) {
      if (manifest.may_have_live_files() && count_and_keep(manifest))
        manifests.push_back(std::move(manifest));
    }
    if (std::ranges::count(manifests, ManifestContent::kData, &ManifestFile::content) == 0) return counts_;

    ManifestReadOptions options{request_.stats_of};
    if (options.stats_of)
      std::ranges::copy(referenced_fields(request_.filter), std::back_inserter(*options.stats_of));
    const LiveFiles live(table_, manifests, options,
                         [&](const ManifestEntry& entry) { return entry.is_live() && may_need(entry.file); });
    counts_.delete_files = std::ssize(live.delete_files());
    const std::vector<ManifestFile>& data_manifests = live.data_manifests();
    const size_t window = std::max(kManifestsPerThread * available_threads(),
                                   is_local(table_.metadata->location) ? 0 : 2 * kRequestsInFlight);
    for (size_t first = 0; first < data_manifests.size(); first += window) {
      std::vector<ManifestTasks> results(std::min(window, data_manifests.size() - first));
      parallel_for_files(table_.metadata->location, results.size(),
                         [&](size_t i) { results[i] = read_data(live, data_manifests[first + i]); });
      for (ManifestTasks& result : results) {
        counts_.files += std::ssize(result.tasks) + result.skipped_by_partition + result.skipped_by_stats;
        counts_.files_skipped_by_partition += result.skipped_by_partition;
        counts_.files_skipped_by_stats += result.skipped_by_stats;
        if (!result.tasks.empty()) consume(std::move(result.tasks));
      }
    }
    return counts_;
  }

 private:
  std::vector<ManifestFile> listed_manifests() const {
    return request_.appended_after_snapshot_id
               ? appended_manifests(table_, *request_.snapshot, *request_.appended_after_snapshot_id)
               : load_manifests(table_, *request_.snapshot);
  }

  bool count_and_keep(const ManifestFile& manifest) {
    ++counts_.manifests;
    if (pruners_.of(manifest.spec_id).may_match(manifest) || !is_enabled(Shortcut::kManifestPruning))
      return true;
    ++counts_.manifests_skipped;
    if (manifest.content == ManifestContent::kData) {
      const int64_t files =
          int64_t{manifest.added_files_count.value_or(0)} + manifest.existing_files_count.value_or(0);
      counts_.files += files;
      counts_.files_skipped_with_manifest += files;
    }
    return false;
  }

  bool may_need(const DataFile& deletes) {
    if (!is_enabled(Shortcut::kDeletePruning)) return true;
    const Pruner& pruner = pruners_.of(deletes.spec_id);
    return request_.is_for_whole_files ? pruner.partition_may_match(deletes.partition)
                                       : pruner.may_match(deletes);
  }

  ManifestTasks read_data(const LiveFiles& live, const ManifestFile& manifest) {
    const Pruner& pruner = pruners_.of(manifest.spec_id);
    ManifestTasks result;
    result.tasks = live.read_tasks(manifest, [&](const ManifestEntry& entry) {
      const bool is_new =
          entry.status == EntryStatus::kAdded && entry.snapshot_id == manifest.added_snapshot_id;
      if (request_.appended_after_snapshot_id ? !is_new : !entry.is_live()) return false;
      if (is_enabled(Shortcut::kPartitionPruning) && !pruner.partition_may_match(entry.file.partition)) {
        ++result.skipped_by_partition;
      } else if (is_enabled(Shortcut::kFilePruning) && !stats_may_match(request_.filter, entry.file)) {
        ++result.skipped_by_stats;
      } else {
        return true;
      }
      return false;
    });
    return result;
  }

  const TableState& table_;
  const PlanRequest& request_;
  // Each is made by `count_and_keep`, before the threads that share it start.
  Pruners pruners_;
  PlanCounts counts_;
};

}  // namespace
}  // namespace table

PlanCounts plan_files(const TableState& table, const PlanRequest& request,
                      const std::function<void(std::vector<ScanTask>)>& consume) {
  return request.snapshot == nullptr ? PlanCounts() : table::Planner(table, request).run(consume);
}

ScanPlan plan_files(const TableState& table, const PlanRequest& request) {
  ScanPlan plan;
  plan.counts = plan_files(table, request, [&](std::vector<ScanTask> tasks) {
    std::ranges::move(tasks, std::back_inserter(plan.tasks));
  });
  const auto age = [](const ScanTask& task) { return task.file.data_sequence_number; };
  if (!std::ranges::is_sorted(plan.tasks, {}, age)) std::ranges::stable_sort(plan.tasks, {}, age);
  return plan;
}

}  // namespace bergy
