// Answers the REST routes that list, create, describe, change and drop namespaces.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "bergy/engine/namespaces.h"
#include "catalog/names.h"
#include "catalog/rest/protocol.h"
#include "server/call.h"
#include "table/policies.h"

namespace bergy::server {
namespace {

Response describe_namespace(Call& call, const Namespace& name) {
  call.require_namespace(name);
  Properties properties = call.backend.pointers->find_namespace(name).value_or(Properties());
  // Without one, Trino creates a table before it writes the rows, and not with them.
  properties["location"] = call.folder_of(name);
  JsonWriter out;
  out.begin_object().key("namespace").strings(name.levels).key("properties").properties(properties);
  return {.body = out.end_object().finish()};
}

void require_visible(Call& call, const Namespace& name) {
  if (!call.may_see(name)) call.require(Right::kRead, name);
  call.require_namespace(name);
}

Response list_namespaces(Call& call) {
  Namespace parent(split(call.parameter("parent").value_or(""), '\x1f'));
  if (!parent.levels.empty()) require_visible(call, parent);
  std::set<std::string> children;
  for (const Namespace& name : call.backend.pointers->namespaces()) {
    if (name != parent && is_within_namespace(name, parent))
      children.insert(name.levels[parent.levels.size()]);
  }
  const auto child = [&](const std::string& level) {
    Namespace name = parent;
    name.levels.push_back(level);
    return name;
  };
  std::erase_if(children, [&](const std::string& level) { return !call.may_see(child(level)); });
  return call.page_of("namespaces", std::vector(children.begin(), children.end()),
                      [&](JsonWriter& out, const std::string& level) { out.strings(child(level).levels); });
}

/// The namespace's folder decides where its writers may put tables. A client that only sends back the one
/// that it was shown changes nothing, and needs no right for that.
Properties with_checked_location(Call& call, const Namespace& name, Properties properties) {
  const auto location = properties.find("location");
  if (location == properties.end()) return properties;
  if (location->second == call.folder_of(name)) {
    properties.erase(location);
  } else {
    call.require(Right::kAdmin, Namespace());
    call.backend.confinement.check_inside_roots(location->second);
  }
  return properties;
}

Namespace namespace_in_body(Call& call) {
  Namespace name;
  call.read_body([&](Json body) { name = catalog::rest::namespace_from_json(body["namespace"]); });
  call.require(Right::kAdmin, name);
  return name;
}

Response create_namespace(Call& call) {
  const Namespace name = namespace_in_body(call);
  Properties properties;
  call.read_body([&](Json body) { properties = properties_of(body, "properties"); });
  catalog::check_name(name);
  table::check_policies(properties);
  properties = with_checked_location(call, name, std::move(properties));
  call.subjects = {name.to_string()};
  try {
    call.backend.pointers->create_namespace(name, properties);
  } catch (const AlreadyExistsError&) {
    throw HttpError(409, "AlreadyExistsException", "Namespace already exists: " + name.to_string());
  }
  return describe_namespace(call, name);
}

Response drop_namespace(Call& call) {
  call.require_namespace(call.name.parent);
  call.backend.pointers->drop_namespace(call.name.parent);
  return no_content();
}

Response change_namespace_properties(Call& call, bool is_replay) {
  Properties updates;
  std::vector<std::string> removals;
  call.read_body([&](Json body) {
    updates = properties_of(body, "updates");
    removals = strings_of(body, "removals");
  });
  call.require_namespace(call.name.parent);
  table::check_policies(updates);
  const Properties stored = with_checked_location(call, call.name.parent, updates);
  const Properties before = call.backend.pointers->find_namespace(call.name.parent).value_or(Properties());
  std::vector<std::string> removed;
  std::vector<std::string> missing;
  for (const std::string& key : removals) {
    if (updates.contains(key))
      throw HttpError(422, "UnprocessableEntityException", key + " is both updated and removed");
    (is_replay || before.contains(key) ? removed : missing).push_back(key);
  }
  if (!is_replay) call.backend.pointers->update_namespace(call.name.parent, stored, removals);
  for (const auto& [key, value] : updates) call.changes.push_back(key);
  JsonWriter out;
  out.begin_object()
      .key("updated")
      .strings(call.changes)
      .key("removed")
      .strings(removed)
      .key("missing")
      .strings(missing);
  return {.body = out.end_object().finish()};
}

}  // namespace

std::vector<Route> namespace_routes() {
  return {
      {"GET", "/v1/namespaces", list_namespaces},
      {"POST",
       "/v1/namespaces",
       create_namespace,
       {},
       [](Call& call) { return describe_namespace(call, namespace_in_body(call)); }},
      {"GET", "/v1/namespaces/{namespace}",
       [](Call& call) { return describe_namespace(call, call.name.parent); }, Right::kRead},
      {"HEAD", "/v1/namespaces/{namespace}",
       [](Call& call) { return require_visible(call, call.name.parent), no_content(); }},
      {"DELETE", "/v1/namespaces/{namespace}", drop_namespace, Right::kAdmin, replay_no_content},
      {"POST", "/v1/namespaces/{namespace}/properties",
       [](Call& call) { return change_namespace_properties(call, false); }, Right::kAdmin,
       [](Call& call) { return change_namespace_properties(call, true); }},
  };
}

}  // namespace bergy::server
