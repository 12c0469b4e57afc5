// Turns equality deletes into position deletes or deletion vectors, without rewriting a data file.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

/// Equality delete files, and the data files that they apply to.
struct Conversion {
  table::DeleteFiles files;
  /// Each with its position deletes, and of its equality deletes only those among `files`.
  std::vector<ScanTask> targets;
  /// More files would fit, but their keys would not fit in the job's memory.
  bool is_partial = false;
};

/// Oldest first. A file is left out if any data file that it applies to is spared.
Conversion plan_conversion(Survey& survey);

/// Makes one commit, unless there are no files. The result counts delete files.
RewriteResult convert(const Survey& survey, const Conversion& conversion);

}  // namespace bergy::maintain
