// Holds a table as one cure sees it: a version, its policy, and its files, which are read on demand.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/time/clock.h"
#include "maintain/job.h"
#include "table/commit/snapshots/last_write.h"
#include "table/policies.h"
#include "table/scan/live_files.h"

namespace bergy::maintain {

/// Whether bergy's maintenance made it, and so no writer.
bool is_upkeep(const Snapshot& snapshot);
/// Whether its writer removed data files or rows by position. Such a writer fails if the files that it has
/// read are replaced before it commits, which one that only adds rows or equality deletes does not.
bool changes_stored_rows(const Snapshot& snapshot);

/// One thread at a time.
class Survey {
 public:
  /// Of the table as it is now. `inherited` are the policies of its namespaces. Throws as table::policy_of.
  Survey(const Job& given, const Properties& inherited) : Survey(given, given.load(), inherited) {}
  Survey(Job given, TableState version, const Properties& inherited);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const TableMetadata& metadata() const { return *table.metadata; }
  /// These are of the current snapshot, and include what the job spares. Tasks have the statistics of the
  /// columns that the policy and the sort order name.
  const std::vector<ManifestFile>& manifests();
  const std::vector<ScanTask>& tasks();
  const table::DeleteFiles& delete_files();
  /// Visits each data and delete file, with the id of the snapshot that added it.
  void for_each_file(const std::function<void(const DataFile& file, int64_t added_by)>& visit);

  /// The policy's or else the table's. It has no fields if there is none, or for a Z-order.
  SortOrder sort_order() const;
  /// With the policy's target size and order.
  RewriteOptions rewrite_options() const;
  /// Has the job spare the partitions that cannot hold a matching row.
  void confine_to(const Expression& where);

  Job job;
  const TableState table;
  table::Policy policy;
  const int64_t now = now_ms();
  /// A cure takes about so many bytes of data files at most, and leaves the rest for its next run.
  int64_t bytes_at_once = INT64_MAX;

 private:
  const table::LiveFiles& live_files();

  std::optional<std::vector<ManifestFile>> manifests_;
  std::optional<table::LiveFiles> live_;
  std::optional<std::vector<ScanTask>> tasks_;
  /// For each task.
  std::vector<int64_t> added_by_;
};

}  // namespace bergy::maintain
