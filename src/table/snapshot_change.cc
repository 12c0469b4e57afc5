#include "table/snapshot_change.h"

#include <algorithm>
#include <format>
#include <set>

#include "bergy/error.h"
#include "format/text.h"
#include "table/commit/summary.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

bool was_ever_published(const format::TableMetadata& metadata, int64_t snapshot_id) {
  if (std::ranges::count(metadata.snapshot_log, snapshot_id, &format::SnapshotLogEntry::snapshot_id) > 0)
    return true;
  const std::string id = std::to_string(snapshot_id);
  return std::ranges::any_of(metadata.snapshots, [&](const auto& other) {
    return other->parent_snapshot_id == snapshot_id ||
           find_property(other->summary, summary_keys::kSourceSnapshotId) == id;
  });
}

}  // namespace

Isolation isolation_of(const format::TableMetadata& metadata, std::string_view command) {
  const std::string key = std::format("write.{}.isolation-level", command);
  const std::string level = string_property(metadata.properties, key, "serializable");
  if (format::equals_ignoring_case(level, "serializable")) return Isolation::kSerializable;
  if (format::equals_ignoring_case(level, "snapshot")) return Isolation::kSnapshot;
  throw InvalidInputError(
      std::format("the table property {} must be serializable or snapshot, not '{}'", key, level));
}

const Snapshot* branch_head(const format::TableMetadata& metadata, std::string_view branch) {
  const auto ref = metadata.refs.find(branch);
  if (ref != metadata.refs.end()) {
    if (ref->second.is_tag) throw InvalidInputError(std::format("{} is a tag, not a branch", branch));
    return metadata.snapshot_of_ref(branch);
  }
  if (branch == format::kMainBranch) return nullptr;
  std::vector<std::string> branches = {std::string(format::kMainBranch)};
  for (const auto& [name, other] : metadata.refs) {
    if (!other.is_tag && name != format::kMainBranch) branches.push_back(name);
  }
  throw NotFoundError(std::format("branch {} does not exist; the table's branches are {}", branch,
                                  format::join(branches, ", ")));
}

const Snapshot* find_by_idempotency_key(const format::TableMetadata& metadata, std::string_view branch,
                                        std::string_view key) {
  if (key.empty()) return nullptr;
  const auto has_key = [&](const Snapshot& snapshot) {
    return find_property(snapshot.summary, summary_keys::kIdempotencyKey) == key;
  };
  if (const Snapshot* head = metadata.snapshot_of_ref(branch)) {
    std::set<std::string> reverted;
    for (const Snapshot* snapshot : metadata.ancestry(head->snapshot_id)) {
      if (reverted.contains(std::to_string(snapshot->snapshot_id))) continue;
      if (has_key(*snapshot)) return snapshot;
      if (auto id = find_property(snapshot->summary, summary_keys::kRevertedSnapshotId))
        reverted.insert(std::move(*id));
    }
  }
  // A staged write counts until it is published. From then on, only the branch's history does.
  for (const auto& snapshot : metadata.snapshots) {
    if (snapshot->summary.contains(summary_keys::kWapId) && has_key(*snapshot) &&
        !was_ever_published(metadata, snapshot->snapshot_id)) {
      return snapshot.get();
    }
  }
  return nullptr;
}

}  // namespace bergy::table
