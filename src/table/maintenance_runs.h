// What a catalog offers if it keeps the runs of the server's maintenance.
#pragma once

#include <vector>

#include "bergy/tools/maintenance_runs.h"

namespace bergy::table {

class MaintenanceRuns {
 public:
  virtual ~MaintenanceRuns() = default;

  /// Of the tables in and below the namespace, newest first.
  virtual std::vector<MaintenanceRun> list_runs(const Namespace& within) = 0;
};

}  // namespace bergy::table
