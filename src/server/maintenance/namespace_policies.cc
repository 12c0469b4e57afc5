#include "server/maintenance/namespace_policies.h"

#include "base/encodings.h"
#include "base/formatted.h"
#include "catalog/ownership/registration.h"
#include "server/access/crypto.h"
#include "table/policies.h"

namespace bergy::server {

NamespacePolicies::NamespacePolicies(const catalog::SqlCatalogParts& parts) {
  for (const catalog::Database::Row& row : parts.database->query(
           "SELECT namespace, property_key, property_value FROM iceberg_namespace_properties "
           "WHERE catalog_name = ? AND (property_key LIKE ? OR property_key LIKE ?)",
           {parts.name, formatted("{}%", table::kPolicyPrefix),
            formatted("{}%", catalog::kRegisteredPrefix)})) {
    auto& of_its_kind = row[1]->starts_with(catalog::kRegisteredPrefix) ? notes_ : by_namespace_;
    of_its_kind[*row[0]][*row[1]] = row[2].value_or("");
  }
  Properties all;
  for (const auto& [name, policies] : by_namespace_) all[name] = to_form(policies);
  for (const auto& [name, notes] : notes_) all[name] += '&' + to_form(notes);
  digest_ = sha256_text(to_form(all));
}

const Properties& NamespacePolicies::registration_notes(const Namespace& name) const {
  static const Properties kNoNotes;
  const auto found = notes_.find(name.to_string());
  return found == notes_.end() ? kNoNotes : found->second;
}

Properties NamespacePolicies::of(const Namespace& name) const {
  return table::inherited_policies(name, [this](const Namespace& outer) {
    const auto found = by_namespace_.find(outer.to_string());
    return found == by_namespace_.end() ? Properties() : found->second;
  });
}

}  // namespace bergy::server
