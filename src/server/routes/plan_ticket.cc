#include "server/routes/plan_ticket.h"

#include "base/encodings.h"
#include "base/json.h"
#include "bergy/error.h"
#include "server/options.h"

namespace bergy::server {
namespace {

void write_if_present(JsonWriter& out, std::string_view key, std::optional<int64_t> number) {
  if (number) out.key(key).integer(*number);
}

void write_part(JsonWriter& out, const table::PlanPart& part) {
  out.begin_object();
  write_if_present(out, "checksum", part.checksum);
  out.key("first")
      .integer(static_cast<int64_t>(part.first_manifest))
      .key("from")
      .integer(part.first_entry.index);
  write_if_present(out, "row-id", part.first_entry.next_row_id);
  out.key("last").integer(static_cast<int64_t>(part.last_manifest)).key("to").integer(part.end_entry);
  if (part.deletes) {
    out.key("deletes").begin_array();
    for (const auto& [manifest, span] : *part.deletes)
      out.integer(static_cast<int64_t>(manifest)).integer(span.first.index).integer(span.end);
    out.end_array();
  }
  out.end_object();
}

size_t manifest_place(Json number) { return static_cast<uint32_t>(number.as_int32()); }

table::PlanPart part_from_json(Json json) {
  table::PlanPart part{.checksum = static_cast<uint32_t>(json["checksum"].as_int64()),
                       .first_manifest = manifest_place(json["first"]),
                       .first_entry = {json["from"].as_int64(), find_int64(json, "row-id")},
                       .last_manifest = manifest_place(json["last"]),
                       .end_entry = json["to"].as_int64()};
  if (const auto deletes = json.find("deletes")) {
    const std::vector<Json> numbers = deletes->items();
    std::map<size_t, EntrySpan> spans;
    for (size_t i = 0; i + 2 < numbers.size(); i += 3)
      spans[manifest_place(numbers[i])] = {{numbers[i + 1].as_int64()}, numbers[i + 2].as_int64()};
    part.deletes = std::move(spans);
  }
  return part;
}

}  // namespace

std::string PlanTicket::encode() const {
  JsonWriter out;
  out.begin_object().key("table").string(table_uuid).key("schema").integer(schema_id);
  write_if_present(out, "snapshot", snapshot_id);
  write_if_present(out, "after", appended_after_snapshot_id);
  out.key("filter").raw(filter).key("stats").begin_array();
  for (const int32_t id : stats_of) out.integer(id);
  out.end_array();
  if (part.checksum) write_part(out.key("part"), part);
  return to_base64url(out.end_object().finish());
}

std::optional<PlanTicket> PlanTicket::decode(std::string_view text) {
  try {
    const JsonDocument document(from_base64url(text).value_or(""), kDeepestJson);
    const Json json = document.root();
    PlanTicket ticket{.table_uuid = json["table"].as_string(),
                      .snapshot_id = find_int64(json, "snapshot"),
                      .appended_after_snapshot_id = find_int64(json, "after"),
                      .schema_id = json["schema"].as_int32(),
                      .filter = json["filter"].to_text()};
    for (const Json id : json["stats"].items()) ticket.stats_of.push_back(id.as_int32());
    if (const auto part = json.find("part")) ticket.part = part_from_json(*part);
    return ticket;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace bergy::server
