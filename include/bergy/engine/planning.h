// Chooses a snapshot, and finds the files that may hold matching rows, each with its deletes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/filter.h"

namespace bergy {

/// At most one is set. None means the current snapshot.
struct SnapshotSelector {
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> as_of_timestamp_ms;
  std::optional<std::string> ref;
};

/// Both point into the table's metadata.
struct SelectedSnapshot {
  /// Null if the table has no snapshot yet.
  const Snapshot* snapshot = nullptr;
  /// The table's current schema for a branch; otherwise the one that the snapshot was written with.
  const Schema* schema = nullptr;
  /// The branch or tag whose head it is; empty if it was chosen by id or by time.
  std::string ref;
};

/// Throws NotFoundError, saying what there is to choose from.
SelectedSnapshot select_snapshot(const TableState& table, const SnapshotSelector& selector);

/// The snapshot that was current at that time, even if it has expired since; nothing if the table had none
/// yet. Throws InvalidInputError if expiry has made that unknown.
std::optional<int64_t> snapshot_id_at(const TableState& table, int64_t timestamp_ms);
/// The branch or tag of that name, or else the snapshot of that id.
SnapshotSelector version_named(const TableMetadata& metadata, const std::string& text);

/// Tells the table's transaction, if it has one, that the rows which pass the filter were given to a user.
/// Whatever hands out rows, or answers that depend on them, must call it.
void note_read(const TableState& table, const SelectedSnapshot& selected, const Filter& filter = {});

/// The `total-*` figures of a snapshot's summary, counted from its manifests; none if one is damaged.
Properties count_totals(const TableState& table, const Snapshot& snapshot);

struct PlanRequest {
  /// Null gives no tasks.
  const Snapshot* snapshot = nullptr;
  Filter filter;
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

}  // namespace bergy
