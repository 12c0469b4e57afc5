// Merges a table's small files, and rewrites those that have lost many rows.
#pragma once

#include "bergy/engine/small_files.h"
#include "maintain/survey.h"

namespace bergy::maintain {

/// As far as its vector, or the delete files that name only it, tell.
int64_t known_deleted_rows(const ScanTask& task);

/// By the survey's policy, limit and spared files.
MergeRules merge_rules_of(const Survey& survey);

RewriteResult merge_files(const Survey& survey, const std::vector<ScanTask>& picked);

}  // namespace bergy::maintain
