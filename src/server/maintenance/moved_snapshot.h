// Builds again, on another parent, a client's snapshot that only adds rows and equality deletes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"

namespace bergy::server {

struct SnapshotMove {
  const Snapshot& snapshot;
  const Snapshot& old_parent;
  const Snapshot& new_parent;
};

/// The snapshot keeps its id, and gets the table's next sequence number and row ids, and a new manifest list.
/// It keeps its manifests too, unless it has merged them with its parent's. Null unless its files are
/// exactly the old parent's and some that depend on no other. Adds to `written` each file that it writes.
std::shared_ptr<const Snapshot> moved_snapshot(const TableState& table, const SnapshotMove& move,
                                               std::vector<std::string>& written);

}  // namespace bergy::server
