#include "server/routes/view_editor.h"

#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"
#include "server/http/exchange.h"
#include "table/view_versions.h"

namespace bergy::server {

void ViewEditor::apply(Json update) {
  const std::string_view action = update["action"].as_view();
  if (action == "add-schema") {
    add_schema(update["schema"]);
  } else if (action == "add-view-version") {
    add_version(view_version_from_json(update["view-version"]));
  } else if (action == "set-current-view-version") {
    make_current(update["view-version-id"].as_int32());
  } else if (action == "set-location") {
    view_.location = without_trailing_slashes(update["location"].as_view());
  } else if (action == "set-properties") {
    view_.properties = overlaid(view_.properties, update["updates"].as_properties());
  } else if (action == "remove-properties") {
    for (const Json key : update["removals"].items()) view_.properties.erase(key.as_string());
  } else if (action == "assign-uuid") {
    if (!equals_ignoring_case(update["uuid"].as_view(), view_.view_uuid))
      throw bad_request("a view's UUID cannot change");
  } else if (action != "upgrade-format-version") {
    throw bad_request(formatted("there is no view update called '{}'", action));
  } else if (update["format-version"].as_int32() != 1) {
    throw bad_request("views have only the format version 1");
  }
}

void ViewEditor::add_schema(Json schema) {
  last_schema_ = table::add_view_schema(view_, schema_from_json(schema));
}

void ViewEditor::add_version(ViewVersion version) {
  if (version.schema_id == kLastAdded) version.schema_id = last_schema_;
  view_.schema(version.schema_id);
  std::set<std::string> dialects;
  for (const ViewQuery& query : version.queries) {
    if (!dialects.insert(to_lower(query.dialect)).second)
      throw HttpError(
          400, "IllegalArgumentException",
          "Invalid view version: Cannot add multiple queries for dialect " + to_lower(query.dialect));
  }
  const size_t count = view_.versions.size();
  const int64_t time = version.timestamp_ms;
  last_version_ = table::add_view_version(view_, std::move(version));
  if (view_.versions.size() > count) new_version_times_[last_version_] = time;
}

void ViewEditor::make_current(int32_t id) {
  if (id == kLastAdded) id = last_version_;
  table::set_current_view_version(view_, id,
                                  new_version_times_.contains(id) ? new_version_times_.at(id) : now_ms());
}

ViewMetadata ViewEditor::finish() {
  table::expire_view_versions(view_);
  return std::move(view_);
}

}  // namespace bergy::server
