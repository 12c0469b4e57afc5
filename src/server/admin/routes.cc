// Answers the routes that tell a caller who it is, and that manage clients, roles and grants.
#include <algorithm>

#include "base/formatted.h"
#include "server/admin/access_json.h"
#include "server/admin/stored_access.h"
#include "server/call.h"

namespace bergy::server {
namespace {

StoredAccess stored_access(Call& call) {
  Accounts* const accounts = call.backend.gate.accounts();
  // Otherwise anyone could leave a client behind for the day when the server gets --auth.
  if (accounts == nullptr)
    throw forbidden("access is managed through a server only if that runs with --auth");
  return {*accounts, *call.backend.pointers, call.backend.object_ids};
}

Response tell_who_calls(Call& call) {
  const bool is_known = call.backend.gate.accounts() != nullptr;
  const Account& account = call.backend.gate.fresh_account(call.caller);
  JsonWriter out;
  out.begin_object().key("name").string(call.caller.name).key("authenticated").boolean(is_known);
  out.key("groups").strings(call.caller.groups).key("roles").strings(account.roles);
  write_grants(out, is_known ? stored_access(call).describe(account.grants) : std::vector<ListedGrant>());
  return {.body = out.end_object().finish(), .headers = {{"Cache-Control", "no-store"}}};
}

/// An admin of a namespace, a table or a view sees only the grants that they could change.
Response list_access(Call& call) {
  StoredAccess stored = stored_access(call);
  if (call.may(Right::kAdmin, Namespace())) return {.body = to_json(stored.list())};
  const std::vector<Grant> own = call.backend.gate.fresh_account(call.caller).grants;
  if (std::ranges::count(own, Right::kAdmin, &Grant::right) == 0)
    throw forbidden(formatted("{} has no admin grant", call.caller.name));
  std::vector<Grant> grants = call.backend.gate.accounts()->grants();
  std::erase_if(grants, [&](const Grant& grant) {
    const auto is_admin_of_it = [&](const Grant& held) {
      return held.right == Right::kAdmin && !held.object_id.empty() && held.object_id == grant.object_id &&
             held.scope == grant.scope;
    };
    return !call.may(Right::kAdmin, grant.scope) && std::ranges::none_of(own, is_admin_of_it);
  });
  return {.body = to_json(AccessList{.grants = stored.describe(grants)})};
}

/// A client's secret, or a place in a role, brings whatever rights those have or will get. So only an admin
/// of everything deals in them, and any other admin only in grants on what is theirs.
void authorize_change(Call& call, AccessChange& change) {
  Grant& grant = change.grant;
  // A right that was withdrawn a moment ago must not serve to make a lasting one.
  call.backend.gate.fresh_account(call.caller);
  if (!change.is_about_grant()) {
    call.require(Right::kAdmin, Namespace());
  } else if (!grant.is_on_object()) {
    call.require(Right::kAdmin, grant.scope);
  } else {
    const Identifier object(grant.scope, grant.object);
    call.require(Right::kAdmin, object);
    grant.object_id = call.granted_id(object);
  }
}

Response change_access(Call& call) {
  StoredAccess stored = stored_access(call);
  AccessChange change;
  call.read_body([&](Json body) { change = access_change_from_json(body); });
  const Grant& grant = change.grant;
  call.changes = {change.action == "grant" ? formatted("grant {}", to_string(grant.right)) : change.action};
  if (!grant.principal.empty()) call.subjects.push_back(grant.principal);
  if (!change.role.empty()) call.subjects.push_back(std::string(kRolePrefix) + change.role);
  if (change.is_about_grant()) call.subjects.push_back(describe_scope(grant));
  authorize_change(call, change);
  const AccessResult result = stored.apply(change);
  Properties reply{{"credential", result.credential}, {"warning", result.warning}};
  std::erase_if(reply, [](const auto& member) { return member.second.empty(); });
  return {.body = JsonWriter().properties(reply).finish(), .headers = {{"Cache-Control", "no-store"}}};
}

}  // namespace

std::vector<Route> access_routes() {
  return {
      {"GET", "/v1/bergy/whoami", tell_who_calls},
      {"GET", "/explorer/whoami", tell_who_calls},
      {"GET", kAccessPath, list_access},
      {"POST", kAccessPath, change_access},
  };
}

}  // namespace bergy::server
