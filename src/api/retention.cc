#include "bergy/engine/retention.h"

#include "api/access.h"
#include "base/formatted.h"
#include "table/policies.h"

namespace bergy {

Properties default_retention(std::chrono::milliseconds history, int32_t snapshots) {
  return {{formatted("{}keep-history", table::kDefaultPolicyPrefix), formatted("{}ms", history.count())},
          {formatted("{}keep-snapshots", table::kDefaultPolicyPrefix), std::to_string(snapshots)}};
}

Properties inherited_policies(const Catalog& catalog, const Identifier& table) {
  return table::inherited_policies(*api::internal(catalog), table);
}

UpkeepRules upkeep_rules_of(const TableMetadata& table, const Properties& inherited) {
  const table::Policy policy = table::policy_of(table, inherited);
  return {policy.is_enabled, policy.keep_history_ms, policy.keep_snapshots};
}

}  // namespace bergy
