#include "table/view_versions.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/table_metadata.h"
#include "table/properties.h"

namespace bergy::table {

int32_t add_view_schema(ViewMetadata& view, Schema schema) {
  validate_schema(schema, kNewestFormatVersion);
  schema.schema_id = 0;
  for (const Schema& other : view.schemas) {
    if (other.fields == schema.fields) return other.schema_id;
    schema.schema_id = std::max(schema.schema_id, other.schema_id + 1);
  }
  return view.schemas.emplace_back(std::move(schema)).schema_id;
}

int32_t add_view_version(ViewMetadata& view, ViewVersion version) {
  version.version_id = 1;
  for (const ViewVersion& other : view.versions) {
    if (other.schema_id == version.schema_id && other.queries == version.queries &&
        other.other_representations == version.other_representations && other.summary == version.summary &&
        other.default_catalog == version.default_catalog &&
        other.default_namespace == version.default_namespace) {
      return other.version_id;
    }
    version.version_id = std::max(version.version_id, other.version_id + 1);
  }
  return view.versions.emplace_back(std::move(version)).version_id;
}

void check_no_dialect_is_dropped(const std::vector<ViewQuery>& before, const std::vector<ViewQuery>& after,
                                 const Properties& properties) {
  if (bool_property(properties, "replace.drop-dialect.allowed", false)) return;
  for (const ViewQuery& old : before) {
    if (std::ranges::any_of(
            after, [&](const ViewQuery& query) { return equals_ignoring_case(query.dialect, old.dialect); }))
      continue;
    throw InvalidInputError(
        formatted("the view has a query for {} that this would drop; set its property "
                  "replace.drop-dialect.allowed to true",
                  to_lower(old.dialect)));
  }
}

void expire_view_versions(ViewMetadata& view) {
  const int64_t limit = integer_property(view.properties, "version.history.num-entries", 10, 1);
  std::ranges::sort(view.versions, {}, &ViewVersion::version_id);
  while (std::ssize(view.versions) > limit) {
    const auto oldest =
        view.versions.begin() + (view.versions.front().version_id == view.current_version_id ? 1 : 0);
    auto& log = view.version_log;
    const auto last_use =
        std::ranges::find(log.rbegin(), log.rend(), oldest->version_id, &ViewLogEntry::version_id);
    log.erase(log.begin(), last_use.base());
    view.versions.erase(oldest);
  }
}

void set_current_view_version(ViewMetadata& view, int32_t version_id, int64_t timestamp_ms) {
  if (std::ranges::count(view.versions, version_id, &ViewVersion::version_id) == 0)
    throw InvalidInputError(formatted("the view has no version {}", version_id));
  if (version_id != view.current_version_id) view.version_log.push_back({timestamp_ms, version_id});
  view.current_version_id = version_id;
}

}  // namespace bergy::table
