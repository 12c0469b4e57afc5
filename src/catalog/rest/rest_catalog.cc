#include "catalog/rest/rest_catalog.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "catalog/metadata_files.h"
#include "catalog/metastore/uncertain.h"
#include "catalog/rest/progress_in_properties.h"
#include "catalog/rest/protocol.h"
#include "catalog/rest/table_access.h"
#include "catalog/rest/view_requests.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"
#include "table/locations.h"
#include "table/views.h"

namespace bergy::catalog::rest {
namespace {

Identifier in(const Namespace& name) { return {name, ""}; }

std::string stage_request(const Identifier& name, const std::string& location, const TableMetadata& draft) {
  JsonWriter out;
  out.begin_object().key("name").string(name.name).key("stage-create").boolean(true);
  if (!location.empty()) out.key("location").string(location);
  write_json(out.key("schema"), draft.schema());
  write_json(out.key("partition-spec"), draft.spec());
  write_json(out.key("write-order"), draft.sort_order());
  out.key("properties")
      .properties(overlaid(draft.properties, {{"format-version", std::to_string(draft.format_version)}}));
  return out.end_object().finish();
}

Call register_call(const Identifier& name, const std::string& metadata_location, bool overwrites) {
  JsonWriter out;
  out.begin_object().key("name").string(name.name).key("metadata-location").string(metadata_location);
  if (overwrites) out.key("overwrite").boolean(true);
  return {.method = "POST",
          .route = "/namespaces/{namespace}/register",
          .subject = name,
          .body = out.end_object().finish()};
}

TableState state_from_json(const Identifier& name, Json result, std::shared_ptr<FileIO> io) {
  return {name.to_string(), result["metadata-location"].as_string(),
          std::make_shared<const TableMetadata>(
              with_progress_as_statistics(metadata_from_json(result["metadata"]))),
          std::move(io)};
}

class RestCatalog final : public table::Catalog, public table::Views {
 public:
  RestCatalog(std::string name, Properties properties, std::shared_ptr<FileIO> io)
      : Catalog({.name = std::move(name), .is_remote = true, .views = this}),
        properties_(std::move(properties)),
        callers_io_(std::move(io)),
        file_ios_(properties_) {}

  std::shared_ptr<FileIO> file_io() override { return storage({.properties = server()->properties()}); }

  std::vector<Namespace> list_namespaces(const Namespace& parent) override {
    std::set<Namespace> children;
    if (parent.levels.empty()) children.insert(default_namespace());
    list_in(parent,
            {.method = "GET",
             .route = kNamespacesRoute,
             .query = parent.levels.empty() ? "" : "parent=" + server()->encode(parent)},
            "namespaces", [&](Json item) {
              // A server without nested namespaces ignores `parent`.
              if (Namespace child = namespace_from_json(item);
                  child != parent && is_within_namespace(child, parent))
                children.insert(std::move(child));
            });
    return {children.begin(), children.end()};
  }

  bool namespace_exists(const Namespace& name) override {
    return name == default_namespace() || (!name.levels.empty() && exists(kNamespaceRoute, in(name)));
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    if (name == default_namespace()) throw AlreadyExistsError("namespace default already exists");
    store_namespace(name, properties);
  }

  void drop_namespace(const Namespace& name) override {
    require_namespace(name);
    if (name == default_namespace()) throw InvalidInputError("the namespace default cannot be dropped");
    try {
      server()->change({"DELETE", kNamespaceRoute, in(name)}, [&] { return !namespace_exists(name); });
    } catch (const StaleBaseError& error) {
      throw NamespaceNotEmptyError(error.what());
    }
  }

  Properties namespace_properties(const Namespace& name) override {
    Properties properties;
    const auto read = [&](Json reply) { properties = properties_of(reply, "properties"); };
    if (name.levels.empty() || !server()->ask_if_present({"GET", kNamespaceRoute, in(name)}, read))
      require_namespace(name);
    return properties;
  }

  void update_namespace_properties(const Namespace& name, const Properties& updates,
                                   const std::vector<std::string>& removals) override {
    store_if_default(name);
    std::vector<std::string> removed = removals;
    std::erase_if(removed, [&](const std::string& key) { return updates.contains(key); });
    JsonWriter out;
    out.begin_object().key("updates").properties(updates).key("removals").strings(removed).end_object();
    server()->ask({.method = "POST",
                   .route = "/namespaces/{namespace}/properties",
                   .subject = in(name),
                   .body = out.finish()});
  }

  std::vector<Identifier> list_tables(const Namespace& parent) override {
    return list_names(kTablesRoute, parent);
  }
  bool table_exists(const Identifier& name) override { return exists(kTableRoute, name); }

  std::optional<TableState> find_table(const Identifier& name, const TableState* known) override {
    const Call load{.method = "GET", .route = kTableRoute, .subject = name, .headers = asking_for_access()};
    Call conditional = load;
    if (const std::string tag = known != nullptr ? tag_of(name, known->metadata_location) : ""; !tag.empty())
      conditional.headers["if-none-match"] = tag;
    std::optional<TableState> table;
    const auto response = server()->ask_if_present(conditional, [&](Json result) {
      table = state_from_json(name, result, storage(table_access(server(), name, load, result)));
    });
    if (!response) return std::nullopt;
    if (!table) return *known;
    remember_tag(name, *table, *response);
    return table;
  }

  table::Placement place(const Identifier& name, const std::string& requested_location,
                         const TableMetadata* draft) override {
    store_if_default(name.parent);
    if (draft == nullptr) return {.location = requested_location};
    const std::string location = requested_location.empty() ? "" : absolute_location(requested_location);
    Call stage{.method = "POST",
               .route = kTablesRoute,
               .subject = name,
               .body = stage_request(name, location, *draft),
               .headers = asking_for_access()};
    table::Placement placement;
    server()->ask(stage, [&](Json result) {
      TableMetadata staged = metadata_from_json(result["metadata"]);
      Call again = stage;
      again.body = stage_request(name, staged.location, *draft);
      placement = {staged.location, storage(table_access(server(), name, again, result)), staged.table_uuid,
                   staged.properties};
    });
    return placement;
  }

  std::vector<TableState> commit(std::span<const table::TableCommit> commits) override {
    try {
      return commit_with_progress(commits, [&](std::span<const table::TableCommit> sent) {
        return sent.size() == 1 ? std::vector{commit_one(sent.front())} : commit_several(sent);
      });
    } catch (const AlreadyExistsError& error) {
      throw StaleBaseError(error.what());  // The commit loop looks whose table it is.
    }
  }

  bool commits_several_tables() const override { return server()->serves("POST", "/transactions/commit"); }

  TableState register_table(const Identifier& name, const std::string& metadata_location) override {
    store_if_default(name.parent);
    server()->change(register_call(name, absolute_location(metadata_location), false),
                     [&] { return table_exists(name); });
    return load_table(name);
  }

  /// The protocol has no check for this, so a commit between our look and our request would be lost.
  void replace_metadata(const Identifier& name, const TableState& base, const TableMetadata& next) override {
    const std::string location =
        replacement_location(base.metadata_location, table::metadata_folder(next), next);
    base.io->write_all(location, encode_metadata(to_json(next), location));
    base.io->sync({&location, 1}, next.location);
    if (load_table(name).metadata_location != base.metadata_location)
      throw StaleBaseError("another writer changed " + name.to_string());
    try {
      server()->change(register_call(name, location, true),
                       [&] { return load_table(name).metadata_location == location; });
    } catch (const AlreadyExistsError&) {
      throw UnsupportedError(
          formatted("this catalog cannot register over a table; drop {} without PURGE, and register {}",
                    name.to_string(), location));
    }
  }

  void rename_table(const Identifier& from, const Identifier& to) override {
    rename("/tables/rename", kTableRoute, from, to);
  }

  void drop_table(const Identifier& name, bool purge) override {
    try {
      // Lakekeeper takes an absent flag for true.
      server()->change({"DELETE", kTableRoute, name, purge ? "purgeRequested=true" : "purgeRequested=false"},
                       [&] { return !table_exists(name); });
    } catch (const NotFoundError&) {
      throw_no_such_table(name);
    }
  }

  std::vector<Identifier> list_views(const Namespace& parent) override {
    if (server()->serves("GET", kViewsRoute)) return list_names(kViewsRoute, parent);
    require_namespace(parent);
    return {};
  }

  std::optional<table::ViewState> find_view(const Identifier& name) override {
    std::optional<table::ViewState> view;
    if (!server()->serves("GET", kViewRoute)) return view;
    server()->ask_if_present({"GET", kViewRoute, name}, [&](Json result) {
      view = {result["metadata-location"].as_string(), view_from_json(result["metadata"])};
    });
    return view;
  }

  void commit_view(const Identifier& name, const table::ViewState* base, const ViewMetadata& next) override {
    if (base != nullptr) {
      server()->ask({.method = "POST",
                     .route = kViewRoute,
                     .subject = name,
                     .body = commit_view_request(base->metadata, next)});
      return;
    }
    server()->change(
        {.method = "POST", .route = kViewsRoute, .subject = name, .body = create_view_request(name, next)},
        [&] {
          const std::optional<table::ViewState> view = find_view(name);
          return view && view->metadata.current_version().queries == next.current_version().queries;
        });
  }

  void rename_view(const Identifier& from, const Identifier& to) override {
    rename("/views/rename", kViewRoute, from, to);
  }

  void drop_view(const Identifier& name) override {
    server()->change({"DELETE", kViewRoute, name}, [&] { return !find_view(name); });
  }

 private:
  std::shared_ptr<const Connection> server() const {
    const std::scoped_lock lock(connecting_);
    if (!connection_) connection_ = std::make_shared<const Connection>(properties_);
    return connection_;
  }

  cloud::Headers asking_for_access() const {
    if (callers_io_) return {};
    return {{"x-iceberg-access-delegation", "vended-credentials,remote-signing"}};
  }

  std::shared_ptr<FileIO> storage(cloud::StorageAccess access) const {
    return callers_io_ ? callers_io_ : file_ios_.make(std::move(access));
  }

  bool exists(std::string_view route, const Identifier& subject) const {
    try {
      return server()
          ->ask_if_present({server()->serves("HEAD", route) ? "HEAD" : "GET", route, subject})
          .has_value();
    } catch (const CorruptFileError&) {
      return true;
    }
  }

  void list_in(const Namespace& parent, const Call& call, std::string_view key, const ReplyReader& read) {
    try {
      server()->list(call, key, read);
    } catch (const NotFoundError&) {
      if (parent == default_namespace()) return;
      if (!parent.levels.empty()) require_namespace(parent);
      throw;
    }
  }

  std::vector<Identifier> list_names(std::string_view route, const Namespace& parent) {
    std::set<Identifier> names;
    list_in(parent, {"GET", route, in(parent)}, "identifiers",
            [&](Json item) { names.insert(identifier_from_json(item)); });
    return {names.begin(), names.end()};
  }

  void store_namespace(const Namespace& name, const Properties& properties) const {
    JsonWriter out;
    out.begin_object()
        .key("namespace")
        .strings(name.levels)
        .key("properties")
        .properties(properties)
        .end_object();
    server()->change({.method = "POST", .route = kNamespacesRoute, .body = out.finish()},
                     [&] { return exists(kNamespaceRoute, in(name)); });
  }

  void store_if_default(const Namespace& name) const {
    try {
      if (name == default_namespace() && !exists(kNamespaceRoute, in(name))) store_namespace(name, {});
    } catch (const AlreadyExistsError&) {
      // Another writer has just done the same.
    }
  }

  void rename(std::string_view route, std::string_view subject_route, const Identifier& from,
              const Identifier& to) const {
    store_if_default(to.parent);
    JsonWriter out;
    write_json(out.begin_object().key("source"), from);
    write_json(out.key("destination"), to);
    server()->change({.method = "POST", .route = route, .body = out.end_object().finish()},
                     [&] { return !exists(subject_route, from) && exists(subject_route, to); });
  }

  TableState commit_one(const table::TableCommit& commit) {
    JsonWriter out;
    write_json(out, commit);
    const Call call{.method = "POST", .route = kTableRoute, .subject = commit.name, .body = out.finish()};
    TableState table;
    run_commit_request([&] {
      const cloud::HttpResponse response = server()->send(call, [&](Json result) {
        try {
          table = state_from_json(commit.name, result, commit.io);
        } catch (const Error& error) {
          throw CommitUnknownError(formatted("the catalog's reply cannot be read: {}", error.what()));
        }
      });
      remember_tag(commit.name, table, response);
    });
    return table;
  }

  std::vector<TableState> commit_several(std::span<const table::TableCommit> commits) {
    JsonWriter out;
    out.begin_object().key("table-changes").begin_array();
    std::vector<TableState> tables;
    for (const table::TableCommit& commit : commits) {
      write_json(out, commit);
      // The reply has no body, and nothing after it may fail, so the new states are worked out here.
      const TableMetadata* base = commit.base ? commit.base->metadata.get() : nullptr;
      tables.push_back({commit.name.to_string(), "",
                        std::make_shared<const TableMetadata>(
                            with_progress_as_statistics(table::apply_updates(base, commit.updates))),
                        commit.io});
    }
    const Call call{
        .method = "POST", .route = "/transactions/commit", .body = out.end_array().end_object().finish()};
    run_commit_request([&] { server()->send(call); });
    for (size_t i = 0; i < tables.size(); ++i) {
      try {
        tables[i] = load_table(commits[i].name);
      } catch (const Error&) {
        // The state from above serves.
      }
    }
    return tables;
  }

  std::string tag_of(const Identifier& name, const std::string& metadata_location) {
    const std::scoped_lock lock(mutex_);
    const auto found = tags_.find(name);
    return found != tags_.end() && found->second.first == metadata_location ? found->second.second : "";
  }

  void remember_tag(const Identifier& name, const TableState& table, const cloud::HttpResponse& response) {
    const std::scoped_lock lock(mutex_);
    if (const auto tag = response.headers.find("etag"); tag != response.headers.end())
      tags_[name] = {table.metadata_location, tag->second};
  }

  Properties properties_;
  std::shared_ptr<FileIO> callers_io_;
  cloud::FileIOs file_ios_;
  mutable std::mutex connecting_;
  mutable std::shared_ptr<const Connection> connection_;
  std::mutex mutex_;
  /// The metadata location that was last seen of each table, and its ETag.
  std::map<Identifier, std::pair<std::string, std::string>> tags_;
};

}  // namespace
}  // namespace bergy::catalog::rest

std::shared_ptr<bergy::table::Catalog> bergy::catalog::make_rest_catalog(std::string name,
                                                                         Properties properties,
                                                                         std::shared_ptr<FileIO> io) {
  return std::make_shared<rest::RestCatalog>(std::move(name), std::move(properties), std::move(io));
}
