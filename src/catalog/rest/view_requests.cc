#include "catalog/rest/view_requests.h"

#include <algorithm>

#include "bergy/spec/schemas.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"

namespace bergy::catalog::rest {

std::string create_view_request(const Identifier& name, const ViewMetadata& view) {
  JsonWriter out;
  out.begin_object().key("name").string(name.name);
  if (!view.location.empty()) out.key("location").string(view.location);
  write_json(out.key("schema"), view.schema(view.current_version().schema_id));
  write_json(out.key("view-version"), view.current_version());
  return out.key("properties").properties(view.properties).end_object().finish();
}

std::string commit_view_request(const ViewMetadata& base, const ViewMetadata& next) {
  JsonWriter out;
  out.begin_object().key("requirements").begin_array().begin_object().key("type").string("assert-view-uuid");
  out.key("uuid").string(base.view_uuid).end_object().end_array().key("updates").begin_array();
  const auto begin = [&](std::string_view action, std::string_view key) -> JsonWriter& {
    return out.begin_object().key("action").string(action).key(key);
  };

  Properties changed = next.properties;
  std::vector<std::string> removed;
  for (const auto& [key, value] : base.properties) {
    if (!changed.contains(key)) {
      removed.push_back(key);
    } else if (changed.at(key) == value) {
      changed.erase(key);
    }
  }
  if (!changed.empty()) begin("set-properties", "updates").properties(changed).end_object();
  if (!removed.empty()) begin("remove-properties", "removals").strings(removed).end_object();
  if (next.current_version_id != base.current_version_id) {
    // The server reuses a schema or a version that it has, and -1 stands for the id that it chose.
    ViewVersion version = next.current_version();
    if (std::ranges::count(base.schemas, version.schema_id, &Schema::schema_id) == 0) {
      write_json(begin("add-schema", "schema"), next.schema(version.schema_id));
      out.key("last-column-id").integer(highest_field_id(next.schema(version.schema_id).fields)).end_object();
      version.schema_id = -1;
    }
    write_json(begin("add-view-version", "view-version"), version);
    out.end_object();
    begin("set-current-view-version", "view-version-id").integer(-1).end_object();
  }
  return out.end_array().end_object().finish();
}

}  // namespace bergy::catalog::rest
