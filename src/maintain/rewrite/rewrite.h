// Declares the rewrites of data files, position delete files and manifests.
#pragma once

#include <unordered_set>

#include "bergy/engine/rewriting.h"
#include "bergy/spec/manifests.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// With `is_dry_run` these only count what they would rewrite, and estimate what they would add.
RewriteResult rewrite_data_files(const Job& job, const RewriteOptions& options, bool is_dry_run = false,
                                 const GroupRewriter& rewriter = {});
/// Paths of data files. Those that the table no longer has are passed over.
using ChosenFiles = std::unordered_set<std::string>;
RewriteResult rewrite_chosen_files(const Job& job, const ChosenFiles& chosen, const RewriteOptions& options,
                                   bool is_dry_run = false, const GroupRewriter& rewriter = {});
RewriteResult rewrite_position_delete_files(const Job& job, const RewriteOptions& options,
                                            bool is_dry_run = false);
RewriteResult rewrite_manifests(const Job& job, std::optional<int32_t> spec_id,
                                const std::vector<std::string>& sort_by, bool is_dry_run = false);

/// Those of the current partition spec that are under half the target size.
std::vector<ManifestFile> small_manifests(const TableMetadata& metadata, std::vector<ManifestFile> manifests);
/// Rewrites only those, so that its cost does not grow with the table.
RewriteResult merge_small_manifests(const Job& job);

}  // namespace bergy::maintain
