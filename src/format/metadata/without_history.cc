// Trims a table's metadata to the snapshots that a reader needs.
#include "bergy/spec/table_metadata.h"

#include <unordered_set>
#include <vector>

namespace bergy {

TableMetadata without_history(TableMetadata metadata, std::optional<int64_t> also_keep) {
  std::unordered_set<int64_t> kept;
  for (const auto& [name, ref] : metadata.refs) kept.insert(ref.snapshot_id);
  std::erase_if(metadata.snapshots, [&](const auto& snapshot) {
    return snapshot->snapshot_id != also_keep && !kept.contains(snapshot->snapshot_id);
  });
  metadata.snapshot_log.clear();
  metadata.metadata_log.clear();
  return metadata;
}

}  // namespace bergy
