// What a catalog may demand of those who read one of its tables.
#pragma once

#include <functional>
#include <vector>

#include "bergy/engine/planning.h"

namespace bergy::table {

/// Safe to share between threads.
class ReadRules {
 public:
  using PlanFromManifests = std::function<std::vector<ScanTask>()>;

  virtual ~ReadRules() = default;

  /// Throws UnsupportedError if nothing that depends on the table's rows may be given out.
  virtual void require_readable() const {}
  /// In place of bergy's own planning, which `from_manifests` does. Tasks may lack their sequence numbers,
  /// unless the request is for whole files.
  virtual std::vector<ScanTask> plan(const TableState& table, const PlanRequest& request,
                                     const PlanFromManifests& from_manifests) = 0;
};

/// For a change that depends on the snapshot's rows that pass the filter. Throws UnsupportedError if the
/// catalog hides some of them from us, since the change would then be made as if they were not there.
inline void require_all_visible(const TableState& table, const Snapshot* snapshot,
                                const Filter& filter = {}) {
  if (table.rules) plan_files(table, {.snapshot = snapshot, .filter = filter, .is_for_whole_files = true});
}

}  // namespace bergy::table
