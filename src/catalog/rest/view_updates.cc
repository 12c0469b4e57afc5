#include "catalog/rest/view_updates.h"

#include <map>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"
#include "table/view_versions.h"

namespace bergy::catalog::rest {
namespace {

/// In place of an id, the schema or version that the same request added last.
constexpr int32_t kAddedLast = -1;

/// The ids that a request gave to what it adds, and those that they got here. Another writer may have taken
/// the client's.
class AddedIds {
 public:
  void note(int32_t given, int32_t assigned) { assigned_[given] = assigned_[kAddedLast] = assigned; }
  int32_t resolve(int32_t given) const { return assigned_.contains(given) ? assigned_.at(given) : given; }

 private:
  std::map<int32_t, int32_t> assigned_;
};

int32_t add_checked_version(ViewMetadata& view, const ViewVersion& version) {
  view.schema(version.schema_id);
  std::set<std::string> dialects;
  for (const ViewQuery& query : version.queries) {
    if (dialects.insert(to_lower(query.dialect)).second) continue;
    throw RepeatedDialectError("Invalid view version: Cannot add multiple queries for dialect " +
                               to_lower(query.dialect));
  }
  return table::add_view_version(view, version);
}

void check_view_requirement(Json requirement, const ViewMetadata& view) {
  if (requirement["type"].as_view() != "assert-view-uuid")
    throw InvalidInputError("the only view requirement is assert-view-uuid");
  if (equals_ignoring_case(requirement["uuid"].as_view(), view.view_uuid)) return;
  throw ConflictError(formatted("Requirement failed: view UUID does not match: expected {} != {}",
                                view.view_uuid, requirement["uuid"].as_view()));
}

}  // namespace

ViewMetadata view_to_create(Json request) {
  ViewMetadata view{.view_uuid = random_uuid(),
                    .location = std::string(without_trailing_slashes(string_or_empty(request, "location"))),
                    .properties = properties_of(request, "properties")};
  ViewVersion version = view_version_from_json(request["view-version"]);
  version.schema_id = table::add_view_schema(view, schema_from_json(request["schema"]));
  table::set_current_view_version(view, add_checked_version(view, version), version.timestamp_ms);
  table::expire_view_versions(view);
  return view;
}

ViewMetadata apply_view_updates(ViewMetadata view, Json request) {
  for (const Json requirement : items_of(request, "requirements")) check_view_requirement(requirement, view);
  const std::vector<ViewQuery> queries_before = view.current_version().queries;
  AddedIds schemas;
  AddedIds versions;
  std::map<int32_t, int64_t> new_version_times;
  for (const Json update : request["updates"].items()) {
    const std::string_view action = update["action"].as_view();
    if (action == "add-schema") {
      const Schema schema = schema_from_json(update["schema"]);
      const int32_t id = table::add_view_schema(view, schema);
      schemas.note(find_int32(update["schema"], "schema-id").value_or(kAddedLast), id);
    } else if (action == "add-view-version") {
      ViewVersion version = view_version_from_json(update["view-version"]);
      version.schema_id = schemas.resolve(version.schema_id);
      const size_t count = view.versions.size();
      const int32_t id = add_checked_version(view, version);
      versions.note(version.version_id, id);
      if (view.versions.size() > count) new_version_times[id] = version.timestamp_ms;
    } else if (action == "set-current-view-version") {
      const int32_t id = versions.resolve(update["view-version-id"].as_int32());
      table::set_current_view_version(view, id,
                                      new_version_times.contains(id) ? new_version_times[id] : now_ms());
    } else if (action == "set-location") {
      view.location = without_trailing_slashes(update["location"].as_view());
    } else if (action == "set-properties") {
      view.properties = overlaid(view.properties, update["updates"].as_properties());
    } else if (action == "remove-properties") {
      for (const Json key : update["removals"].items()) view.properties.erase(key.as_string());
    } else if (action == "assign-uuid") {
      if (!equals_ignoring_case(update["uuid"].as_view(), view.view_uuid))
        throw InvalidInputError("a view's UUID cannot change");
    } else if (action != "upgrade-format-version") {
      throw InvalidInputError(formatted("there is no view update called '{}'", action));
    } else if (update["format-version"].as_int32() != 1) {
      throw InvalidInputError("views have only the format version 1");
    }
  }
  // The client has checked only the version that it knew.
  table::check_no_dialect_is_dropped(queries_before, view.current_version().queries, view.properties);
  table::expire_view_versions(view);
  return view;
}

}  // namespace bergy::catalog::rest
