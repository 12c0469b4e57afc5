// Computes and commits a snapshot's counts of distinct values, and its partition statistics.
#pragma once

#include "maintain/job.h"

namespace bergy::maintain {

std::optional<std::string> compute_table_stats(const Job& job, std::optional<int64_t> snapshot_id,
                                               const std::vector<std::string>& columns);
std::optional<std::string> compute_partition_stats(const Job& job, std::optional<int64_t> snapshot_id);

}  // namespace bergy::maintain
