// Looks for damage in a table's metadata and files, and says which snapshots it affects.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "maintain/job.h"

namespace bergy::maintain {

struct Finding {
  /// Otherwise a warning: the rows of every branch and tag are right.
  bool is_error = true;
  /// Such as `missing-file`.
  std::string code;
  std::string file;
  std::string message;
  /// The snapshots that it affects; none for the metadata file.
  std::set<int64_t> snapshots;
  /// It would be an error, if a branch or tag pointed to one of these snapshots.
  bool damages_history = false;
  /// Unless empty, it affects only the snapshots that have one of these data files.
  std::set<std::string> data_files;
};

struct CheckReport {
  TableState table;
  int64_t manifests = 0;
  int64_t files = 0;
  std::vector<Finding> findings;

  bool has_errors() const;
  bool has_damaged_history() const;
  bool is_whole(int64_t snapshot_id) const;
  /// The snapshot itself, or its nearest ancestor that is whole; null if there is none.
  const Snapshot* newest_whole(int64_t snapshot_id) const;
};

/// Verifies every snapshot against the specification and its files. With `is_deep` it reads every row.
CheckReport check_table(const Job& job, TableState table, bool is_deep);

}  // namespace bergy::maintain
