// Picks the files that are worth merging now, for whoever compacts a table a little at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

struct MergeRules {
  /// A file with this many live bytes is not merged. It must be at most half the size that files are written
  /// in, or the result of a merge could be small again.
  int64_t large_bytes = int64_t{256} << 20;
  /// No more files are picked once they have so many bytes.
  int64_t bytes_at_once = INT64_MAX;
  /// So many small files of a partition are worth a merge.
  int64_t fewest_files = 8;
  /// The same for a partition that has had no new file for `snapshots_until_quiet`, and may get no more.
  int64_t fewest_quiet_files = 3;
  int64_t snapshots_until_quiet = 64;
  /// A file of any size is picked if it has lost this share of its rows, and its partition has lost that
  /// share and at least `fewest_deleted_rows`.
  double deleted_share = 0.15;
  int64_t fewest_deleted_rows = 10'000;
  /// Says of a file that it must not be picked. May be empty.
  std::function<bool(const DataFile&)> spares;
};

/// `tasks` are all of the current snapshot's, with their deletes. Those that are picked keep their order.
///
/// Files are merged only if none of them is larger than the others together. A row's file thus doubles each
/// time that the row is rewritten, so it is rewritten a few times in all, however long the table is fed.
std::vector<ScanTask> pick_files_to_merge(const TableMetadata& table, const std::vector<ScanTask>& tasks,
                                          const MergeRules& rules = {});

}  // namespace bergy
