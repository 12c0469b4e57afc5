// Deletes the rows that are older than a table's policy keeps them.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

/// These need a policy that has `keep_rows_ms`.
struct OldRows {
  /// As they are now, or were so many steps ago.
  explicit OldRows(Survey& survey, int64_t steps_ago = 0);

  /// Rows go a day or an hour at a time, so that whole partitions can, and no file is rewritten each minute.
  int64_t step_ms = 0;
  /// Rows before this time are too old. One whose time is NULL never is.
  int64_t cutoff_ms = 0;
  Filter filter;
  /// The files that may have such rows.
  std::vector<ScanTask> tasks;
};

/// It stops once it has found `enough`.
int64_t count_old_rows(const Survey& survey, const OldRows& old, int64_t enough = INT64_MAX);
/// Gives the number of rows that it deleted.
int64_t delete_old_rows(const Survey& survey, const OldRows& old);

}  // namespace bergy::maintain
