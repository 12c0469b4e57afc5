// Lists what `bergy serve --maintain` has done of late, and why.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bergy/catalog.h"

namespace bergy {

/// One step of one table's upkeep.
struct MaintenanceRun {
  /// Ids sort as the runs began.
  std::string id;
  Identifier name;
  std::string procedure;
  std::string reason;
  /// `done`, `yielded`, `failed` or `damaged`.
  std::string outcome;
  std::string result;
  int64_t started_ms = 0;
  int64_t duration_ms = 0;
  /// In milliseconds of one core.
  int64_t estimated_gain = 0;
  int64_t estimated_cost = 0;
  int64_t rewritten_bytes = 0;
  int64_t freed_bytes = 0;
  std::string replica;
};

/// Of the tables in and below the namespace, newest first. The catalog must be the server, or the SQL catalog
/// that it serves; any other throws UnsupportedError.
std::vector<MaintenanceRun> list_maintenance_runs(const Catalog& catalog, const Namespace& within = {});

}  // namespace bergy
