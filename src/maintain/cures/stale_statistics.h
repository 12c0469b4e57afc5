// Finds the statistics that no longer describe a table's current snapshot, and computes them anew.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

struct StaleStatistics {
  bool of_partitions = false;
  /// Those that were counted before; empty for all.
  std::vector<std::string> columns;
  /// The rows that writers have added and deleted since, as a share of the table's; 1 if that is not known.
  double changed_share = 1;
};

/// Of the kinds that the table has, or that its policy asks for.
std::vector<StaleStatistics> find_stale_statistics(const Survey& survey);

/// Gives the locations of the new files.
std::vector<std::string> refresh(const Job& job, const std::vector<StaleStatistics>& stale);

}  // namespace bergy::maintain
