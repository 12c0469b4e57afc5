// Decides which upkeep a table is worth, and carries it out in a safe order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "maintain/job.h"

namespace bergy::maintain {

/// Something that `bergy maintain` would do to a table.
struct Treatment {
  /// Of the procedure that does the same, if there is one.
  std::string procedure;
  /// What is there now, and what would be.
  std::string subject;
  int64_t before = 0;
  int64_t after = 0;
  int64_t rewritten_bytes = 0;
  int64_t freed_bytes = 0;
  std::vector<std::string> deleted_files;
};

struct Health {
  int64_t data_files = 0;
  int64_t data_bytes = 0;
  int64_t delete_files = 0;
  int64_t manifests = 0;
  int64_t snapshots = 0;
};

Health measure_health(const TableState& table);

/// Tells `report` of each step that is worth its cost, and with `applies` carries it out. The order is safe:
/// old metadata files, which needs no room, then rewrites, expiry and orphans. Each step is judged on the
/// table as the one before has left it.
void maintain_table(const Job& job, bool applies, const std::function<void(const Treatment&)>& report);

}  // namespace bergy::maintain
