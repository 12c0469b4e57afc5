#include "table/commit/updates/requirement.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "table/commit/conflicts/required_fields.h"
#include "table/progress/listing.h"

namespace bergy::table {
namespace {

using Kind = Requirement::Kind;

struct Observed {
  std::string what;
  std::optional<int64_t> id;
};

/// For the kinds that assert an id.
Observed observe(const Requirement& requirement, const TableMetadata& metadata) {
  switch (requirement.kind) {
    case Kind::kLastAssignedFieldId: return {"last assigned field id", metadata.last_column_id};
    case Kind::kCurrentSchemaId: return {"current schema", metadata.current_schema_id};
    case Kind::kLastAssignedPartitionId: return {"last assigned partition id", metadata.last_partition_id};
    case Kind::kDefaultSpecId: return {"default partition spec", metadata.default_spec_id};
    case Kind::kDefaultSortOrderId: return {"default sort order", metadata.default_sort_order_id};
    default:
      const auto ref = metadata.refs.find(requirement.text);
      if (ref == metadata.refs.end()) return {"branch or tag " + requirement.text, std::nullopt};
      return {(ref->second.is_tag ? "tag " : "branch ") + requirement.text, ref->second.snapshot_id};
  }
}

/// Without its id.
std::optional<Requirement> requirement_of(const MetadataUpdate& change) {
  if (const auto* ref = std::get_if<update::SetSnapshotRef>(&change)) {
    return Requirement{.kind = Kind::kRefSnapshotId, .text = ref->name};
  }
  if (std::holds_alternative<update::AddSchema>(change)) return Requirement{Kind::kLastAssignedFieldId};
  // A snapshot's rows were checked against the columns that are required now.
  if (std::holds_alternative<update::AddSnapshot>(change) ||
      std::holds_alternative<update::SetCurrentSchema>(change) ||
      std::holds_alternative<update::RemoveSchemas>(change))
    return Requirement{Kind::kCurrentSchemaId};
  if (std::holds_alternative<update::AddSpec>(change)) return Requirement{Kind::kLastAssignedPartitionId};
  if (std::holds_alternative<update::SetDefaultSpec>(change) ||
      std::holds_alternative<update::RemoveSpecs>(change))
    return Requirement{Kind::kDefaultSpecId};
  if (std::holds_alternative<update::SetDefaultSortOrder>(change))
    return Requirement{Kind::kDefaultSortOrderId};
  return std::nullopt;
}

/// What is removed was judged unused, and what becomes required free of NULLs, by looking at every ref.
/// The files of the record of progress are shared among the refs.
bool depends_on_all_refs(const TableMetadata& base, const MetadataUpdate& change) {
  if (const auto* added = std::get_if<update::AddSchema>(&change))
    return !newly_required_fields(base.schema(), added->schema).empty();
  return progress::changes_listing(change) || std::holds_alternative<update::RemoveSnapshots>(change) ||
         std::holds_alternative<update::RemoveSchemas>(change) ||
         std::holds_alternative<update::RemoveSpecs>(change);
}

/// In Java's words, which clients match.
std::string describe_failure(const Requirement& requirement, const TableMetadata* current) {
  if (requirement.kind == Kind::kCreate) return current != nullptr ? "table already exists" : "";
  if (current == nullptr) return "table does not exist";
  if (requirement.kind == Kind::kTableUuid) {
    if (equals_ignoring_case(requirement.text, current->table_uuid)) return "";
    return formatted("UUID does not match: expected {} != {}", current->table_uuid, requirement.text);
  }
  const auto [what, id] = observe(requirement, *current);
  if (id == requirement.id) return "";
  if (!requirement.id) return what + " was created concurrently";
  if (!id) return formatted("{} is missing, expected {}", what, *requirement.id);
  return formatted("{} {}: expected id {} != {}", what,
                   requirement.kind == Kind::kRefSnapshotId ? "has changed" : "changed", *requirement.id,
                   *id);
}

}  // namespace

std::vector<Requirement> requirements_for(const TableMetadata* base,
                                          std::span<const MetadataUpdate> updates) {
  if (base == nullptr) return {{.kind = Kind::kCreate}};
  std::vector<Requirement> requirements;
  if (!base->table_uuid.empty()) requirements.push_back({.kind = Kind::kTableUuid, .text = base->table_uuid});
  const auto require = [&](Requirement requirement) {
    requirement.id = observe(requirement, *base).id;
    if (std::ranges::count(requirements, requirement) == 0) requirements.push_back(std::move(requirement));
  };
  for (const MetadataUpdate& change : updates) {
    if (std::optional<Requirement> requirement = requirement_of(change)) require(std::move(*requirement));
    if (const auto* added = std::get_if<update::AddSnapshot>(&change);
        added != nullptr && added->snapshot->operation == "overwrite")
      require({Kind::kDefaultSpecId});  // Which rows it replaces can depend on the partitioning.
    if (!depends_on_all_refs(*base, change)) continue;
    // An empty table has no `main` among its refs.
    require({.kind = Kind::kRefSnapshotId, .text = std::string(kMainBranch)});
    for (const auto& [name, ref] : base->refs) require({.kind = Kind::kRefSnapshotId, .text = name});
  }
  return requirements;
}

void check_requirement(const Requirement& requirement, const TableMetadata* current) {
  if (const std::string failure = describe_failure(requirement, current); !failure.empty())
    throw StaleBaseError("Requirement failed: " + failure);
}

}  // namespace bergy::table
