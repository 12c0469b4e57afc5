// Declares the rewrites of data files, position delete files and manifests.
#pragma once

#include "bergy/engine/rewriting.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// With `is_dry_run` these only count what they would rewrite, and estimate what they would add.
RewriteResult rewrite_data_files(const Job& job, const RewriteOptions& options, bool is_dry_run = false,
                                 const GroupRewriter& rewriter = {});
RewriteResult rewrite_position_delete_files(const Job& job, const RewriteOptions& options,
                                            bool is_dry_run = false);
RewriteResult rewrite_manifests(const Job& job, std::optional<int32_t> spec_id,
                                const std::vector<std::string>& sort_by, bool is_dry_run = false);

}  // namespace bergy::maintain
