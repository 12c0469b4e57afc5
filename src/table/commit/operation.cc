#include "table/commit/operation.h"

#include <format>

#include "format/value_text.h"
#include "storage/paths.h"

namespace bergy::table {

std::string describe_snapshot(const format::TableMetadata& metadata, int64_t snapshot_id) {
  const Snapshot* snapshot = metadata.find_snapshot(snapshot_id);
  if (snapshot == nullptr) return std::format("snapshot {}", snapshot_id);
  return std::format("snapshot {} ({}{}{})", snapshot_id, snapshot->operation,
                     snapshot->operation.empty() ? "" : ", ", format::describe_time(snapshot->timestamp_ms));
}

std::string describe_file(const format::TableMetadata& metadata, const std::string& location) {
  return storage::relative_location(location, metadata.location).value_or(location);
}

}  // namespace bergy::table
