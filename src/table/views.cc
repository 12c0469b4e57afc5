#include "table/views.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/spec/schemas.h"
#include "table/commit/backoff.h"
#include "table/properties.h"
#include "table/view_versions.h"

namespace bergy::table {
namespace {

ViewState require_view(Catalog& catalog, const Identifier& name) {
  std::optional<ViewState> view = find_view(catalog, name);
  if (view) return std::move(*view);
  throw NotFoundError(formatted("view {} does not exist{}", name.to_string(),
                                catalog.table_exists(name) ? "; that is the name of a table" : ""));
}

std::set<std::string> dialects_of(const std::vector<ViewQuery>& queries) {
  std::set<std::string> dialects;
  for (const ViewQuery& query : queries) dialects.insert(to_lower(query.dialect));
  return dialects;
}

void check_queries(const ViewMetadata& view, const std::vector<ViewQuery>& queries) {
  const std::set<std::string> dialects = dialects_of(queries);
  if (queries.empty() || dialects.size() != queries.size() || dialects.contains("")) {
    throw InvalidInputError("a view needs at least one query, and each must name a dialect of its own");
  }
  if (!view.versions.empty())
    check_no_dialect_is_dropped(view.current_version().queries, queries, view.properties);
}

void define(ViewMetadata& view, const ViewDefinition& definition) {
  check_properties(definition.properties);
  for (const auto& [key, value] : definition.properties) view.properties[key] = value;
  check_queries(view, definition.queries);
  int32_t last_id = 0;
  const int64_t now = std::max(now_ms(), view.version_log.empty() ? 0 : view.version_log.back().timestamp_ms);
  const int32_t id = add_view_version(
      view, {.schema_id = add_view_schema(view, assign_fresh_ids(definition.schema, last_id)),
             .timestamp_ms = now,
             .summary = {{"engine-name", "bergy"}, {"engine-version", BERGY_VERSION}},
             .queries = definition.queries,
             .default_catalog = definition.default_catalog,
             .default_namespace = definition.default_namespace});
  set_current_view_version(view, id, now);
  expire_view_versions(view);
}

void change_view(Catalog& catalog, const Identifier& name, const std::function<void(ViewMetadata&)>& change) {
  ViewState base = require_view(catalog, name);
  const std::string uuid = base.metadata.view_uuid;
  Backoff backoff = backoff_for_lost_races(base.metadata.properties);
  while (base.metadata.view_uuid == uuid) {
    ViewMetadata next = base.metadata;
    change(next);
    try {
      catalog.views().commit_view(name, &base, next);
      return;
    } catch (const StaleBaseError&) {
      if (!backoff.wait()) throw;
    }
    base = require_view(catalog, name);
  }
  throw ConflictError(formatted("cannot change {}: the name now belongs to another view", name.to_string()));
}

}  // namespace

std::vector<Identifier> list_views(Catalog& catalog, const Namespace& parent) {
  if (catalog.traits().views != nullptr) return catalog.views().list_views(parent);
  catalog.require_namespace(parent);
  return {};
}

std::optional<ViewState> find_view(Catalog& catalog, const Identifier& name) {
  return catalog.traits().views != nullptr ? catalog.views().find_view(name) : std::nullopt;
}

ViewDefinition load_view(Catalog& catalog, const Identifier& name) {
  const ViewMetadata view = require_view(catalog, name).metadata;
  const ViewVersion& version = view.current_version();
  return {.schema = view.schema(version.schema_id),
          .queries = version.queries,
          .default_namespace = version.default_namespace,
          .default_catalog = version.default_catalog,
          .properties = view.properties};
}

void create_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition) {
  ViewMetadata view = {.view_uuid = random_uuid(), .location = catalog.place(name, "", nullptr).location};
  define(view, definition);
  catalog.views().commit_view(name, nullptr, view);
}

void replace_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition) {
  if (find_view(catalog, name)) {
    change_view(catalog, name, [&](ViewMetadata& view) { define(view, definition); });
  } else {
    create_view(catalog, name, definition);
  }
}

void update_view_properties(Catalog& catalog, const Identifier& name, const Properties& updates,
                            const std::vector<std::string>& removals) {
  check_properties(updates);
  change_view(catalog, name, [&](ViewMetadata& view) {
    for (const std::string& key : removals) view.properties.erase(key);
    for (const auto& [key, value] : updates) view.properties[key] = value;
    expire_view_versions(view);
  });
}

}  // namespace bergy::table
