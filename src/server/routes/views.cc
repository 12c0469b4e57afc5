// Answers the REST routes that list, create, register, load, replace, rename and drop views.
#include "table/views.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/ownership/folder_claims.h"
#include "format/metadata/metadata_json.h"
#include "server/routes/entries.h"
#include "server/routes/view_editor.h"

namespace bergy::server {
namespace {

constexpr EntryKind kView = EntryKind::kView;

table::ViewState require_view(Call& call) {
  std::optional<table::ViewState> view = call.backend.catalog->views().find_view(call.name);
  if (!view) throw no_such(kView, call.name);
  return std::move(*view);
}

Response load_view(Call& call) {
  const table::ViewState view = require_view(call);
  JsonWriter out;
  out.begin_object()
      .key("metadata-location")
      .string(view.metadata_location)
      .key("metadata")
      .raw(to_json(view.metadata));
  return {.body = out.key("config").properties({}).end_object().finish()};
}

Response load_view_in_body(Call& call) {
  name_in_body(call);
  return load_view(call);
}

Response create_view(Call& call) {
  name_in_body(call);
  ViewMetadata view;
  call.read_body([&](Json body) {
    ViewEditor editor({.view_uuid = random_uuid(),
                       .location = std::string(without_trailing_slashes(string_or_empty(body, "location"))),
                       .properties = properties_of(body, "properties")});
    editor.add_schema(body["schema"]);
    ViewVersion version = view_version_from_json(body["view-version"]);
    version.schema_id = ViewEditor::kLastAdded;
    editor.add_version(std::move(version));
    editor.make_current(ViewEditor::kLastAdded);
    view = editor.finish();
  });
  const std::scoped_lock lock(call.backend.claiming);
  call.require_free(call.name, kView);
  if (view.location.empty()) view.location = call.backend.catalog->place(call.name, "", nullptr).location;
  call.check_folders(call.name, folders_of(view));
  call.backend.catalog->views().commit_view(call.name, nullptr, view);
  return load_view(call);
}

ViewMetadata changed_view(Call& call, const ViewMetadata& base) {
  ViewEditor editor(base);
  call.changes.clear();
  call.read_body([&](Json body) {
    for (const Json requirement : items_of(body, "requirements")) {
      if (requirement["type"].as_view() != "assert-view-uuid")
        throw bad_request("the only view requirement is assert-view-uuid");
      if (equals_ignoring_case(requirement["uuid"].as_view(), base.view_uuid)) continue;
      throw ConflictError(formatted("Requirement failed: view UUID does not match: expected {} != {}",
                                    base.view_uuid, requirement["uuid"].as_view()));
    }
    for (const Json update : body["updates"].items()) {
      editor.apply(update);
      call.changes.push_back(update["action"].as_string());
    }
  });
  return editor.finish();
}

Response commit_view(Call& call) {
  const std::scoped_lock lock(call.backend.claiming);
  while (true) {
    const table::ViewState base = require_view(call);
    const ViewMetadata next = changed_view(call, base.metadata);
    if (folders_of(next) != folders_of(base.metadata)) call.check_folders(call.name, folders_of(next));
    try {
      if (!call.changes.empty()) call.backend.catalog->views().commit_view(call.name, &base, next);
      return load_view(call);
    } catch (const StaleBaseError&) {
      // Another replica was first.
    }
  }
}

Response register_view(Call& call) {
  const std::scoped_lock lock(call.backend.claiming);
  call.require_free(name_in_body(call), kView);
  const std::string location = location_to_register(call, call.name);
  ViewMetadata view;
  try {
    view = parse_view_metadata(call.backend.confinement.io()->read_all(location), location);
  } catch (const CorruptFileError& error) {
    throw bad_request(error.what());
  }
  call.check_folders(call.name, folders_of(view));
  call.backend.pointers->swap(std::array{PointerSwap{
      .from = {call.name, kView},
      .metadata_location = location,
      .view = &view,
      .check_folder = catalog::folder_check(*call.backend.confinement.io(), call.name, view.location)}});
  return load_view(call);
}

Response drop_view(Call& call) {
  require_entry(call, kView);
  try {
    call.backend.catalog->views().drop_view(call.name);
  } catch (const NotFoundError&) {
    throw no_such(kView, call.name);  // Another request dropped it first.
  }
  return no_content();
}

}  // namespace

std::vector<Route> view_routes() {
  return {
      {"GET", "/v1/namespaces/{namespace}/views", [](Call& call) { return list_entries(call, kView); },
       Right::kRead},
      {"POST", "/v1/namespaces/{namespace}/views", create_view, Right::kWrite, load_view_in_body},
      {"POST", "/v1/namespaces/{namespace}/register-view", register_view, Right::kAdmin, load_view_in_body},
      {"GET", "/v1/namespaces/{namespace}/views/{view}", load_view, Right::kRead},
      {"HEAD", "/v1/namespaces/{namespace}/views/{view}",
       [](Call& call) { return require_entry(call, kView), no_content(); }, Right::kRead},
      {"POST", "/v1/namespaces/{namespace}/views/{view}", commit_view, Right::kWrite, load_view},
      {"DELETE", "/v1/namespaces/{namespace}/views/{view}", drop_view, Right::kWrite, replay_no_content},
      {"POST",
       "/v1/views/rename",
       [](Call& call) { return rename_entry(call, kView); },
       {},
       replay_no_content},
  };
}

}  // namespace bergy::server
