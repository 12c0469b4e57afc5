#include "table/commit/operation.h"

#include "base/files/location.h"
#include "base/formatted.h"
#include "bergy/spec/value_text.h"

namespace bergy {

std::string describe_snapshot(const TableMetadata& metadata, int64_t snapshot_id) {
  const Snapshot* snapshot = metadata.find_snapshot(snapshot_id);
  if (snapshot == nullptr) return formatted("snapshot {}", snapshot_id);
  return formatted("snapshot {} ({}{}{})", snapshot_id, snapshot->operation,
                   snapshot->operation.empty() ? "" : ", ", describe_time(snapshot->timestamp_ms));
}

std::string table::describe_file(const TableMetadata& metadata, const std::string& location) {
  return Location(metadata.location).path_to(Location(location)).value_or(location);
}

}  // namespace bergy
