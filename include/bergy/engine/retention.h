// Tells a writer that keeps its own tables in shape what their policies allow.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "bergy/catalog.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// Table properties for a retention that holds only while no policy and no property of Iceberg's says.
Properties default_retention(std::chrono::milliseconds history, int32_t snapshots);

/// The policies of the namespaces around the table. It asks the catalog once for each level.
Properties inherited_policies(const Catalog& catalog, const Identifier& table);

struct UpkeepRules {
  /// False if a policy turns maintenance off.
  bool is_maintained = true;
  /// Unset if nothing says.
  std::optional<int64_t> history_ms;
  int32_t snapshots = 1;
};

/// Throws InvalidInputError for a policy that cannot work.
UpkeepRules upkeep_rules_of(const TableMetadata& table, const Properties& inherited);

}  // namespace bergy
