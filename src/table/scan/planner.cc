// Prunes manifests and files by a filter, and gives each data file the deletes that apply to it.
#include "bergy/engine/planning.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/files/paths.h"
#include "base/runtime/parallel.h"
#include "table/scan/entry_runs.h"
#include "table/scan/file_choice.h"
#include "table/scan/live_files.h"
#include "table/scan/manifests.h"
#include "table/scan/read_rules.h"

namespace bergy {
namespace table {
namespace {

// How many manifests a thread reads before the consumer gets their tasks. It bounds memory.
constexpr size_t kManifestsPerThread = 16;

/// Of a run of a manifest's entries. Threads write to neighbours, so each has a cache line of its own.
struct alignas(64) RunTasks {
  std::vector<ScanTask> tasks;
  int64_t skipped_by_partition = 0;
  int64_t skipped_by_stats = 0;
};

class Planner {
 public:
  Planner(const TableState& table, const PlanRequest& request)
      : table_(table), choice_(table, request), counts_(choice_.counts()) {}

  PlanCounts run(const std::function<void(std::vector<ScanTask>)>& consume) {
    if (!choice_.has_data_manifests()) return counts_;
    const LiveFiles live(table_, choice_.manifests(), choice_.data_options(),
                         [&](const ManifestEntry& entry) { return choice_.needs_deletes(entry); });
    counts_.delete_files = std::ssize(live.delete_files());
    const std::vector<ManifestFile>& data_manifests = live.data_manifests();
    const size_t window = std::max(kManifestsPerThread * available_threads(),
                                   is_local(table_.metadata->location) ? 0 : 2 * kRequestsInFlight);
    for (size_t first = 0; first < data_manifests.size(); first += window) {
      std::vector<std::deque<RunTasks>> results(std::min(window, data_manifests.size() - first));
      parallel_for_files(table_.metadata->location, results.size(),
                         [&](size_t i) { read_data(live, data_manifests[first + i], results[i]); });
      for (std::deque<RunTasks>& runs : results) {
        std::vector<ScanTask> tasks;
        for (RunTasks& run : runs) {
          counts_.files += std::ssize(run.tasks) + run.skipped_by_partition + run.skipped_by_stats;
          counts_.files_skipped_by_partition += run.skipped_by_partition;
          counts_.files_skipped_by_stats += run.skipped_by_stats;
          if (tasks.empty()) tasks.swap(run.tasks);
          std::ranges::move(std::exchange(run.tasks, {}), std::back_inserter(tasks));
        }
        if (!tasks.empty()) consume(std::move(tasks));
      }
    }
    return counts_;
  }

 private:
  void read_data(const LiveFiles& live, const ManifestFile& manifest, std::deque<RunTasks>& runs) const {
    for_each_run_of_entries(table_, manifest, live.data_options(), [&]() -> VisitEntry {
      return [&, run = &runs.emplace_back()](ManifestEntry& entry) {
        const FileChoice::Fate fate = choice_.fate_of(manifest, entry);
        if (fate == FileChoice::Fate::kSkippedByPartition) ++run->skipped_by_partition;
        if (fate == FileChoice::Fate::kSkippedByStats) ++run->skipped_by_stats;
        if (fate != FileChoice::Fate::kRead) return;
        DeleteFiles deletes = live.deletes_for(entry.file);
        run->tasks.push_back({std::move(entry.file), std::move(deletes)});
      };
    });
  }

  const TableState& table_;
  FileChoice choice_;
  PlanCounts counts_;
};

}  // namespace
}  // namespace table

PlanCounts plan_files(const TableState& table, const PlanRequest& request,
                      const std::function<void(std::vector<ScanTask>)>& consume) {
  if (request.snapshot == nullptr) return {};
  if (!table.rules) return table::Planner(table, request).run(consume);
  std::vector<ScanTask> tasks = table.rules->plan(table, request, [&] {
    TableState unruled = table;
    unruled.rules = nullptr;
    return plan_files(unruled, request).tasks;
  });
  const PlanCounts counts{.files = std::ssize(tasks)};
  if (!tasks.empty()) consume(std::move(tasks));
  return counts;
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
