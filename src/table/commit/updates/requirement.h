// Derives and checks what a commit asserts about the metadata that it is applied to.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/errors.h"
#include "table/commit/updates/metadata_update.h"

namespace bergy::table {

/// One of the REST protocol's assertions about the metadata that a commit is applied to.
struct Requirement {
  enum class Kind : uint8_t {
    kCreate,
    kTableUuid,
    kRefSnapshotId,
    kLastAssignedFieldId,
    kCurrentSchemaId,
    kLastAssignedPartitionId,
    kDefaultSpecId,
    kDefaultSortOrderId,
  };

  Kind kind;
  /// The UUID, or the name of the ref.
  std::string text;
  /// The id. Nothing asserts that the ref does not exist.
  std::optional<int64_t> id;

  bool operator==(const Requirement&) const = default;
};

/// What these updates assume of `base`, which is null for a new table.
std::vector<Requirement> requirements_for(const TableMetadata* base, std::span<const MetadataUpdate> updates);

/// Throws StaleBaseError. `current` is null if there is no such table.
void check_requirement(const Requirement& requirement, const TableMetadata* current);

}  // namespace bergy::table
