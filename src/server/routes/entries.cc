#include "server/routes/entries.h"

#include <algorithm>

#include "base/formatted.h"
#include "catalog/ownership/registration.h"
#include "catalog/rest/protocol.h"

namespace bergy::server {

Response list_entries(Call& call, EntryKind kind) {
  if (!call.may_see(call.name.parent)) call.require(Right::kRead, call.name.parent);
  call.require_namespace(call.name.parent);
  std::vector<std::string> names;
  for (const CatalogEntry& entry : call.backend.pointers->entries_in(call.name.parent)) {
    if (entry.kind == kind && call.may(Right::kRead, entry.name)) names.push_back(entry.name.name);
  }
  std::ranges::sort(names);
  return call.page_of("identifiers", names, [&](JsonWriter& out, const std::string& name) {
    catalog::rest::write_json(out, Identifier(call.name.parent, name));
  });
}

CatalogEntry require_entry(Call& call, EntryKind kind) {
  std::optional<CatalogEntry> entry = call.backend.pointers->find(call.name);
  if (!entry || entry->kind != kind) throw no_such(kind, call.name);
  return std::move(*entry);
}

Response rename_entry(Call& call, EntryKind kind) {
  Identifier to;
  call.read_body([&](Json body) {
    call.name = catalog::rest::identifier_from_json(body["source"]);
    to = catalog::rest::identifier_from_json(body["destination"]);
  });
  call.require(Right::kWrite, call.name.parent);
  call.require(Right::kWrite, to.parent);
  call.subjects = {call.name.to_string(), to.to_string()};
  const CatalogEntry entry = require_entry(call, kind);
  if (to == call.name) return no_content();
  if (const std::optional<CatalogEntry> other = call.backend.pointers->find(to)) {
    throw HttpError(409, "AlreadyExistsException",
                    formatted("Cannot rename {} to {}. {} already exists", call.name.to_string(),
                              to.to_string(), other->kind == EntryKind::kView ? "View" : "Table"));
  }
  call.require_free(to, kind);
  call.backend.gate.settle_grants(call.name);
  const bool is_table = kind == EntryKind::kTable;
  if (is_table) catalog::copy_registration(*call.backend.notes, call.name, to);
  call.backend.pointers->rename(entry, to);
  if (is_table) catalog::forget_registration(*call.backend.catalog, call.name);
  return no_content();
}

Identifier name_in_body(Call& call) {
  call.read_body([&](Json body) { call.name.name = body["name"].as_string(); });
  return call.name;
}

void check_identifier_in_body(Call& call, Json body) {
  if (const auto name = body.find("identifier");
      name && catalog::rest::identifier_from_json(*name) != call.name)
    throw bad_request("the identifier in the body is not that of the path");
}

void prepare_to_drop(Call& call, EntryKind kind) {
  call.require(Right::kWrite, call.name.parent);
  require_entry(call, kind);
  call.backend.gate.settle_grants(call.name);
}

std::string location_to_register(Call& call, const Identifier& name) {
  std::string location;
  call.read_body([&](Json body) { location = body["metadata-location"].as_string(); });
  call.check_folders(name, {location}, Confinement::Use::kRegistered);
  if (!call.backend.confinement.io()->exists(location))
    throw bad_request("there is no metadata file " + location);
  return location;
}

}  // namespace bergy::server
