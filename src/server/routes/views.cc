// Answers the REST routes that list, create, register, load, replace, rename and drop views.
#include "table/views.h"

#include "catalog/ownership/folder_claims.h"
#include "catalog/rest/view_updates.h"
#include "server/routes/entries.h"

namespace bergy::server {
namespace {

constexpr EntryKind kView = EntryKind::kView;

table::ViewState require_view(Call& call) {
  std::optional<table::ViewState> view = call.backend.catalog->views().find_view(call.name);
  if (!view) throw no_such(kView, call.name);
  call.require_granted(call.name, object_id_of(view->metadata));
  return std::move(*view);
}

Response view_result(const table::ViewState& view) {
  JsonWriter out;
  out.begin_object()
      .key("metadata-location")
      .string(view.metadata_location)
      .key("metadata")
      .raw(to_json(view.metadata));
  return {.body = out.key("config").properties({}).end_object().finish()};
}

Response load_view(Call& call) { return view_result(require_view(call)); }

Response load_view_in_body(Call& call) {
  name_in_body(call);
  return load_view(call);
}

Response create_view(Call& call) {
  name_in_body(call);
  ViewMetadata view;
  call.read_body([&](Json body) { view = catalog::rest::view_to_create(body); });
  const std::scoped_lock lock(call.backend.claiming);
  call.require_free(call.name, kView);
  if (view.location.empty()) view.location = call.backend.catalog->place(call.name, "", nullptr).location;
  call.check_folders(call.name, folders_of(view));
  call.backend.catalog->views().commit_view(call.name, nullptr, view);
  return load_view(call);
}

Response commit_view(Call& call) {
  constexpr int kMostAttempts = 100;
  call.read_body([&](Json body) {
    check_identifier_in_body(call, body);
    for (const Json update : body["updates"].items()) call.changes.push_back(update["action"].as_string());
  });
  for (int attempt = 1;; ++attempt) {
    const table::ViewState base = require_view(call);
    ViewMetadata next;
    call.read_body([&](Json body) { next = catalog::rest::apply_view_updates(base.metadata, body); });
    if (call.changes.empty()) return view_result(base);
    std::vector<std::string> folders = folders_of(next);
    for (const std::string& kept : folders_of(base.metadata)) std::erase(folders, kept);
    std::unique_lock claim(call.backend.claiming, std::defer_lock);
    if (!folders.empty()) {
      claim.lock();
      call.check_folders(call.name, folders);
    }
    try {
      call.backend.catalog->views().commit_view(call.name, &base, next);
      return load_view(call);
    } catch (const StaleBaseError&) {
      if (attempt == kMostAttempts) throw;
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
  prepare_to_drop(call, kView);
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
      {"GET", "/v1/namespaces/{namespace}/views", [](Call& call) { return list_entries(call, kView); }},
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
