// Holds the rules by which compaction groups files, and commits the groups in shares.
#pragma once

#include <set>
#include <vector>

#include "bergy/data_file.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The options that the rewrites of data files and of delete files share.
struct GroupRules {
  /// Throws InvalidInputError for an option that is not known, or makes no sense.
  GroupRules(const Properties& options, int64_t table_target_bytes);

  bool has_wrong_size(const DataFile& file) const {
    return file.file_size_in_bytes < min_bytes || file.file_size_in_bytes > max_bytes;
  }
  /// Whether files of the wrong size are worth a rewrite together.
  bool is_worth(int64_t files, int64_t bytes) const;

  int64_t target_bytes;
  int64_t min_bytes;
  int64_t max_bytes;
  int64_t min_input_files;
  int64_t max_group_bytes;
  int64_t max_files;
  bool rewrites_all;
  /// 1 without partial progress.
  int64_t max_commits;
  bool is_partial;
  int64_t max_failed_commits;
  std::string job_order;
};

/// Files of one partition that are rewritten together.
struct FileGroup {
  std::vector<ScanTask> tasks;
  int64_t bytes = 0;
};

/// Orders the groups, and calls `commit` with a share of them at a time. With partial progress, it goes on
/// after a conflict, and gives the groups that failed.
std::vector<const FileGroup*> commit_in_shares(std::vector<FileGroup>& groups, const GroupRules& rules,
                                               const std::function<void(std::span<const FileGroup>)>& commit);

}  // namespace bergy::maintain
