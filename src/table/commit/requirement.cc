#include "table/commit/requirement.h"

#include <algorithm>
#include <format>

#include "format/text.h"

namespace bergy::table {
namespace {

using Kind = Requirement::Kind;

struct Observed {
  std::string what;
  std::optional<int64_t> id;
};

/// For the kinds that assert an id.
Observed observe(const Requirement& requirement, const format::TableMetadata& metadata) {
  switch (requirement.kind) {
    case Kind::kLastAssignedFieldId: return {"the last field id", metadata.last_column_id};
    case Kind::kCurrentSchemaId: return {"the current schema", metadata.current_schema_id};
    case Kind::kLastAssignedPartitionId: return {"the last partition field id", metadata.last_partition_id};
    case Kind::kDefaultSpecId: return {"the partition spec", metadata.default_spec_id};
    case Kind::kDefaultSortOrderId: return {"the sort order", metadata.default_sort_order_id};
    default:
      const auto ref = metadata.refs.find(requirement.text);
      return {"the snapshot of " + requirement.text,
              ref == metadata.refs.end() ? std::nullopt : std::optional(ref->second.snapshot_id)};
  }
}

/// Without its id.
std::optional<Requirement> requirement_of(const MetadataUpdate& change) {
  if (const auto* ref = std::get_if<update::SetSnapshotRef>(&change)) {
    return Requirement{.kind = Kind::kRefSnapshotId, .text = ref->name};
  }
  if (std::holds_alternative<update::AddSchema>(change)) return Requirement{Kind::kLastAssignedFieldId};
  if (std::holds_alternative<update::SetCurrentSchema>(change)) return Requirement{Kind::kCurrentSchemaId};
  if (std::holds_alternative<update::AddSpec>(change)) return Requirement{Kind::kLastAssignedPartitionId};
  if (std::holds_alternative<update::SetDefaultSpec>(change)) return Requirement{Kind::kDefaultSpecId};
  if (std::holds_alternative<update::SetDefaultSortOrder>(change))
    return Requirement{Kind::kDefaultSortOrderId};
  return std::nullopt;
}

std::string describe(std::optional<int64_t> id) { return id ? std::to_string(*id) : "none"; }

}  // namespace

std::vector<Requirement> requirements_for(const format::TableMetadata* base,
                                          std::span<const MetadataUpdate> updates) {
  if (base == nullptr) return {{.kind = Kind::kCreate}};
  std::vector<Requirement> requirements = {{.kind = Kind::kTableUuid, .text = base->table_uuid}};
  for (const MetadataUpdate& change : updates) {
    std::optional<Requirement> requirement = requirement_of(change);
    if (!requirement) continue;
    requirement->id = observe(*requirement, *base).id;
    if (std::ranges::count(requirements, *requirement) == 0) requirements.push_back(std::move(*requirement));
  }
  return requirements;
}

void check_requirement(const Requirement& requirement, const format::TableMetadata* current) {
  if (requirement.kind == Kind::kCreate) {
    if (current != nullptr) throw StaleBaseError("the table exists already");
  } else if (current == nullptr) {
    throw StaleBaseError("the table does not exist");
  } else if (requirement.kind == Kind::kTableUuid) {
    if (!format::equals_ignoring_case(requirement.text, current->table_uuid)) {
      throw StaleBaseError(
          std::format("the table's UUID is {}, not {}", current->table_uuid, requirement.text));
    }
  } else if (const Observed observed = observe(requirement, *current); observed.id != requirement.id) {
    throw StaleBaseError(std::format("{} changed from {} to {}", observed.what, describe(requirement.id),
                                     describe(observed.id)));
  }
}

}  // namespace bergy::table
