#include "server/admin/access_json.h"

#include "bergy/error.h"
#include "catalog/names.h"

namespace bergy::server {
namespace {

void write_grant_members(JsonWriter& out, const Grant& grant) {
  out.key("principal").string(grant.principal).key("right").string(to_string(grant.right));
  out.key("namespace").strings(grant.scope.levels);
  if (grant.is_on_object()) out.key("table").string(grant.object);
}

/// A member that is misspelt or empty must not widen a grant to the namespace, or to all of them.
Grant grant_from_json(Json json, bool needs_right) {
  Grant grant{.principal = json["principal"].as_string()};
  for (const Json level : json["namespace"].items()) grant.scope.levels.push_back(level.as_string());
  if (!grant.scope.levels.empty()) catalog::check_name(grant.scope);
  if (needs_right) grant.right = parse_right(json["right"].as_view());
  json.for_each_member([&](std::string_view key, Json value) {
    if (key == "table") {
      catalog::check_name(Identifier(grant.scope, grant.object = value.as_string()));
    } else if (key != "action" && key != "principal" && key != "namespace" && key != "right" &&
               key != "state") {
      throw InvalidInputError("a grant has no member " + std::string(key));
    }
  });
  return grant;
}

}  // namespace

std::string to_json(const AccessChange& change) {
  JsonWriter out;
  out.begin_object().key("action").string(change.action);
  if (change.is_about_grant()) {
    write_grant_members(out, change.grant);
  } else {
    out.key("principal").string(change.grant.principal).key("role").string(change.role);
  }
  return out.end_object().finish();
}

AccessChange access_change_from_json(Json json) {
  AccessChange change{
      json["action"].as_string(), {string_or_empty(json, "principal")}, string_or_empty(json, "role")};
  if (change.is_about_grant()) change.grant = grant_from_json(json, change.action == "grant");
  return change;
}

void write_grants(JsonWriter& out, const std::vector<ListedGrant>& grants) {
  out.key("grants").begin_array();
  for (const auto& [grant, state] : grants) {
    write_grant_members(out.begin_object(), grant);
    if (!state.empty()) out.key("state").string(state);
    out.end_object();
  }
  out.end_array();
}

std::string to_json(const AccessList& list) {
  JsonWriter out;
  out.begin_object().key("clients").strings(list.clients).key("roles").begin_object();
  for (const auto& [role, members] : list.roles) out.key(role).strings(members);
  write_grants(out.end_object(), list.grants);
  return out.end_object().finish();
}

AccessList access_list_from_json(Json json) {
  AccessList list{.clients = strings_of(json, "clients")};
  const Json roles = json["roles"];
  roles.for_each_member([&](std::string_view role, Json /*members*/) {
    list.roles[std::string(role)] = strings_of(roles, role);
  });
  for (const Json grant : json["grants"].items())
    list.grants.push_back({grant_from_json(grant, true), string_or_empty(grant, "state")});
  return list;
}

}  // namespace bergy::server
