#include "server/maintenance/namespace_policies.h"

#include "base/encodings.h"
#include "base/formatted.h"
#include "server/access/crypto.h"
#include "table/policies.h"

namespace bergy::server {

NamespacePolicies::NamespacePolicies(const catalog::SqlCatalogParts& parts) {
  for (const catalog::Database::Row& row : parts.database->query(
           "SELECT namespace, property_key, property_value FROM iceberg_namespace_properties "
           "WHERE catalog_name = ? AND property_key LIKE ?",
           {parts.name, formatted("{}%", table::kPolicyPrefix)}))
    by_namespace_[*row[0]][*row[1]] = row[2].value_or("");
  Properties all;
  for (const auto& [name, policies] : by_namespace_) all[name] = to_form(policies);
  digest_ = sha256_text(to_form(all));
}

Properties NamespacePolicies::of(const Namespace& name) const {
  return table::inherited_policies(name, [this](const Namespace& outer) {
    const auto found = by_namespace_.find(outer.to_string());
    return found == by_namespace_.end() ? Properties() : found->second;
  });
}

}  // namespace bergy::server
