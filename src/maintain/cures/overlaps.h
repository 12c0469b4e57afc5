// Finds the files whose ranges overlap in a table's sort order, and sorts them again.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

/// Files of one partition that are linked by overlaps. No other file reaches into their range.
struct Cluster {
  /// They point into the survey.
  std::vector<const ScanTask*> tasks;
  int64_t bytes = 0;
  /// The fewest bytes of files without which the rest would not overlap.
  int64_t misplaced_bytes = 0;
};

/// The field by whose bounds files are compared: the first of the order that differs within a partition.
/// Nothing if there is no order, or if that field's transform does not keep the order of its column.
std::optional<SortField> leading_sort_field(const Survey& survey);

std::vector<Cluster> find_clusters(Survey& survey);
/// Only those in which a quarter of the bytes are misplaced, so that one late row does not have a partition
/// rewritten; and only as many as the survey has room for.
std::vector<Cluster> clusters_worth_sorting(Survey& survey);

/// Makes one commit, unless there are no clusters.
RewriteResult sort_clusters(const Survey& survey, const std::vector<Cluster>& clusters,
                            bool is_dry_run = false);

}  // namespace bergy::maintain
