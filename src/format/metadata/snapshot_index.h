// Finds a table's snapshots by id without searching their list each time.
#pragma once

#include <unordered_map>

#include "bergy/spec/table_metadata.h"

namespace bergy {

/// For loops: `TableMetadata::find_snapshot` searches the whole list each time. `metadata` must outlive it.
class SnapshotIndex {
 public:
  explicit SnapshotIndex(const TableMetadata& metadata) {
    by_id_.reserve(metadata.snapshots.size());
    for (const ListedSnapshot& snapshot : metadata.snapshots) by_id_[snapshot.id()] = &snapshot;
  }

  bool contains(int64_t snapshot_id) const { return by_id_.contains(snapshot_id); }

  const Snapshot* find(int64_t snapshot_id) const {
    const auto found = by_id_.find(snapshot_id);
    return found == by_id_.end() ? nullptr : found->second->get();
  }

 private:
  std::unordered_map<int64_t, const ListedSnapshot*> by_id_;
};

}  // namespace bergy
