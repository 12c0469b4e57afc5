#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "bergy/data_file.h"
#include "format/filter.h"
#include "table/table_state.h"

namespace bergy::table {

struct PlanRequest {
  /// Null gives no tasks.
  const Snapshot* snapshot = nullptr;
  format::Filter filter;
  /// Tasks carry the statistics of these fields and the filter's; of all fields, if absent.
  std::optional<std::vector<int32_t>> stats_of = std::vector<int32_t>();
  /// Reads only what `append` snapshots added after this ancestor, and applies no deletes.
  std::optional<int64_t> appended_after_snapshot_id;
  /// Tasks also get the deletes of rows that fail the filter, as whoever copies a file's rows needs.
  bool is_for_whole_files = false;
};

/// What planning looked at and left out. Files in skipped manifests are counted from the manifest list.
struct PlanCounts {
  int64_t manifests = 0;
  int64_t manifests_skipped = 0;
  int64_t files = 0;
  int64_t files_skipped_with_manifest = 0;
  int64_t files_skipped_by_partition = 0;
  int64_t files_skipped_by_stats = 0;
  int64_t delete_files = 0;
};

/// Finds the files that may hold matching rows, each with its deletes, reading manifests on all cores.
/// `consume` gets them a manifest at a time, in the manifests' order, on the calling thread.
PlanCounts plan_files(const TableState& table, const PlanRequest& request,
                      const std::function<void(std::vector<ScanTask>)>& consume);

struct ScanPlan {
  std::vector<ScanTask> tasks;
  PlanCounts counts;
};

/// The same, gathered, with older data first.
ScanPlan plan_files(const TableState& table, const PlanRequest& request);

}  // namespace bergy::table
