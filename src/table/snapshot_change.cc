#include "bergy/engine/snapshot_change.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "table/properties.h"

namespace bergy {

Isolation isolation_of(const TableMetadata& metadata, std::string_view command) {
  const std::string key = formatted("write.{}.isolation-level", command);
  const std::string level = string_property(metadata.properties, key, "serializable");
  if (equals_ignoring_case(level, "serializable")) return Isolation::kSerializable;
  if (equals_ignoring_case(level, "snapshot")) return Isolation::kSnapshot;
  throw InvalidInputError(
      formatted("the table property {} must be serializable or snapshot, not '{}'", key, level));
}

const Snapshot* branch_head(const TableMetadata& metadata, std::string_view branch) {
  const auto ref = metadata.refs.find(branch);
  if (ref != metadata.refs.end()) {
    if (ref->second.is_tag) throw InvalidInputError(formatted("{} is a tag, not a branch", branch));
    return metadata.snapshot_of_ref(branch);
  }
  if (branch == kMainBranch) return nullptr;
  std::vector<std::string> branches = {std::string(kMainBranch)};
  for (const auto& [name, other] : metadata.refs) {
    if (!other.is_tag && name != kMainBranch) branches.push_back(name);
  }
  throw NotFoundError(
      formatted("branch {} does not exist; the table's branches are {}", branch, join(branches, ", ")));
}

}  // namespace bergy
