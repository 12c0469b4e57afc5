// Decides which routine upkeep a table is worth, and carries it out when asked to.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/engine/table_state.h"
#include "bergy/maintenance.h"

namespace bergy {

/// The files are those of the current snapshot.
struct TableHealth {
  int64_t data_files = 0;
  int64_t data_bytes = 0;
  int64_t delete_files = 0;
  int64_t manifests = 0;
  int64_t snapshots = 0;
};

/// Reads manifests only.
TableHealth measure_health(const TableState& table);

struct UpkeepStep {
  /// Such as `rewrite_data_files`.
  std::string procedure;
  /// What `before` and `after` count, such as `data file`.
  std::string subject;
  int64_t before = 0;
  int64_t after = 0;
  int64_t rewritten_bytes = 0;
  int64_t freed_bytes = 0;
  /// Sorted.
  std::vector<std::string> deleted_files;
};

/// Such as `6 data files to 1, rewriting 7.0 kB`.
std::string describe(const UpkeepStep& step);

struct UpkeepOptions {
  /// Otherwise nothing is changed, and the steps are an estimate from the table as it is.
  bool apply = false;
  /// Hears of each step once it is done, so also of those before one that throws. May be empty.
  std::function<void(const UpkeepStep&)> on_step;
};

/// False if a policy of the table or of a namespace around it turns maintenance off.
bool is_maintenance_enabled(const Catalog& catalog, const Identifier& name);

/// Gives the steps that the table's policies ask for or that are worth their cost, in a safe order: old
/// metadata files, which needs no room, then rewrites, expiry and orphans. Each commits on its own, and is
/// judged on the table as the one before has left it. Those that delete are skipped if the table's files are
/// not its own to delete.
std::vector<UpkeepStep> maintain_table(const Catalog& catalog, const Identifier& name,
                                       const UpkeepOptions& options = {}, const Resources& resources = {});

}  // namespace bergy
