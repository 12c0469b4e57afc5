#include "server/admin/stored_access.h"

#include "base/formatted.h"
#include "bergy/engine/namespaces.h"

namespace bergy::server {

AccessResult StoredAccess::apply(const AccessChange& change) {
  const std::string& name = change.grant.principal;
  if (change.action == "grant") return grant(change.grant);
  if (change.action == "add-client" || change.action == "new-secret") {
    const bool replaces = change.action == "new-secret";
    if (replaces && !accounts_.secret_hash_of(name))
      throw NotFoundError(formatted("there is no client {}", name));
    return {formatted("{}:{}", name, accounts_.add_client(name, replaces))};
  }
  if (change.action == "revoke") {
    revoke(change.grant);
  } else if (change.action == "remove-client") {
    accounts_.remove_client(name);
  } else if (change.action == "add-role") {
    accounts_.add_role(change.role);
  } else if (change.action == "remove-role") {
    accounts_.remove_role(change.role);
  } else if (change.action == "add-member") {
    accounts_.add_member(change.role, name);
  } else if (change.action == "remove-member") {
    accounts_.remove_member(change.role, name);
  } else {
    throw InvalidInputError(formatted("there is no action '{}'", change.action));
  }
  return {};
}

bool StoredAccess::has_namespace(const Namespace& name) {
  return name.levels.empty() || name == default_namespace() || pointers_.find_namespace(name);
}

AccessResult StoredAccess::grant(Grant grant) {
  if (grant.is_waiting()) grant.object_id = ids_.of({grant.scope, grant.object}).value_or("");
  accounts_.grant(grant);
  if (grant.is_waiting()) {
    return {.warning = formatted("there is no table or view {} yet; the grant goes to the first of that name",
                                 Identifier(grant.scope, grant.object).to_string())};
  }
  if (has_namespace(grant.scope)) return {};
  const std::vector<std::string>& levels = grant.scope.levels;
  Identifier namesake(Namespace(std::vector(levels.begin(), levels.end() - 1)), levels.back());
  if (levels.size() == 1) namesake.parent = default_namespace();
  return {.warning = formatted(
              "there is no namespace {} yet{}", grant.scope.to_string(),
              pointers_.find(namesake) ? "; for the table or view of that name, give --table" : "")};
}

void StoredAccess::revoke(Grant grant) {
  const bool may_go_by_name = grant.is_waiting();
  if (may_go_by_name) grant.object_id = ids_.if_readable({grant.scope, grant.object}).value_or("");
  if (accounts_.revoke(grant)) return;
  // One that still waits, or whose table is gone.
  if (may_go_by_name && accounts_.revoke({grant.principal, grant.scope, grant.right, grant.object})) return;
  throw NotFoundError(formatted("{} has no grant on exactly that {}", grant.principal,
                                grant.is_on_object() ? "table or view" : "namespace"));
}

std::vector<ListedGrant> StoredAccess::describe(const std::vector<Grant>& grants) {
  // By id, of the namespaces in which some table or view no longer has the name of its grant.
  std::map<Namespace, std::map<std::string, std::string>> names;
  const auto present_name = [&](const Grant& grant) -> std::string {
    if (ids_.if_readable({grant.scope, grant.object}) == grant.object_id) return grant.object;
    const auto [known, is_new] = names.try_emplace(grant.scope);
    for (const CatalogEntry& entry : is_new ? pointers_.entries_in(grant.scope) : std::vector<CatalogEntry>())
      known->second[ids_.if_readable(entry.name).value_or("")] = entry.name.name;
    return known->second[grant.object_id];
  };
  std::vector<ListedGrant> listed;
  for (const Grant& grant : grants) {
    ListedGrant& item =
        listed.emplace_back(ListedGrant{{grant.principal, grant.scope, grant.right, grant.object}});
    if (!grant.is_on_object()) {
      if (!has_namespace(grant.scope)) item.state = "waiting";
    } else if (grant.is_waiting()) {
      if (!pointers_.find({grant.scope, grant.object})) item.state = "waiting";
    } else if (std::string name = present_name(grant); name.empty()) {
      item.state = "gone";
    } else {
      item.grant.object = std::move(name);
    }
  }
  return listed;
}

AccessList StoredAccess::list() {
  return {accounts_.clients(), accounts_.roles(), describe(accounts_.grants())};
}

}  // namespace bergy::server
