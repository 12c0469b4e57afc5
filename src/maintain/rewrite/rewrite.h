// Declares the rewrites of data files, position delete files and manifests.
#pragma once

#include "maintain/job.h"

namespace bergy::maintain {

/// Has `rewrite_group` called for each group, perhaps on other machines, and gives all the new files.
using GroupRewriter = std::function<std::vector<DataFile>(const TableState& layout,
                                                          const std::vector<std::vector<ScanTask>>& groups)>;

/// Writes the tasks' rows to new files of `layout`, in the options' order. The files are the caller's.
std::vector<DataFile> rewrite_group(const Job& job, const TableState& layout,
                                    const std::vector<ScanTask>& tasks, const RewriteOptions& options);

/// With `is_dry_run` these only count what they would rewrite, and estimate what they would add.
RewriteResult rewrite_data_files(const Job& job, const RewriteOptions& options, bool is_dry_run = false,
                                 const GroupRewriter& rewriter = {});
RewriteResult rewrite_position_delete_files(const Job& job, const RewriteOptions& options,
                                            bool is_dry_run = false);
RewriteResult rewrite_manifests(const Job& job, std::optional<int32_t> spec_id,
                                const std::vector<std::string>& sort_by, bool is_dry_run = false);

}  // namespace bergy::maintain
