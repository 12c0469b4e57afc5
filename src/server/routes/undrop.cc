// Answers bergy's own routes that list dropped tables and bring them back.
#include "base/text.h"
#include "catalog/rest/protocol.h"
#include "server/call.h"
#include "table/dropped_tables.h"

namespace bergy::server {
namespace {

Response answer_dropped_tables(Call& call) {
  const Identifier name(Namespace(split(call.parameter("parent").value_or(""), '\x1f')),
                        call.parameter("name").value_or(""));
  if (!name.parent.levels.empty() && !call.may_see(name.parent)) call.require(Right::kRead, name.parent);
  // Whoever erases rows from a table must learn that an earlier one of its name may still have them.
  const bool is_for_erasure = !name.name.empty() && call.may(Right::kWrite, name);
  JsonWriter out;
  out.begin_object().key("dropped-tables").begin_array();
  for (const DroppedTable& table : table::DroppedTables::of(*call.backend.catalog)->list_dropped(name)) {
    if (!call.may(Right::kRead, table.name.parent) && !is_for_erasure) continue;
    catalog::rest::write_json(out.begin_object().key("identifier"), table.name);
    out.key("id").string(table.id).key("metadata-location").string(table.metadata_location);
    out.key("dropped-at-ms").integer(table.dropped_at_ms).key("expires-at-ms").integer(table.expires_at_ms);
    out.end_object();
  }
  return {.body = out.end_array().end_object().finish()};
}

Response answer_undrop(Call& call) {
  Identifier to;
  std::string id;
  call.read_body([&](Json body) {
    call.name = catalog::rest::identifier_from_json(body["source"]);
    to = catalog::rest::identifier_from_json(body.find("destination").value_or(body["source"]));
    id = string_or_empty(body, "id");
  });
  call.subjects = {call.name.to_string(), to.to_string()};
  call.changes = {"undrop"};
  call.require(Right::kWrite, call.name.parent);
  call.require(Right::kWrite, to.parent);
  if (!call.backend.catalog->namespace_exists(to.parent)) call.require(Right::kAdmin, to.parent);
  try {
    table::DroppedTables::of(*call.backend.catalog)->undrop(call.name, id, to);
  } catch (const NotFoundError& error) {
    throw HttpError(404, "NoSuchTableException", error.what());
  }
  return no_content();
}

}  // namespace

std::vector<Route> undrop_routes() {
  return {
      {"GET", "/v1/bergy/dropped-tables", answer_dropped_tables},
      {"POST", "/v1/bergy/undrop", answer_undrop, {}, replay_no_content},
  };
}

}  // namespace bergy::server
