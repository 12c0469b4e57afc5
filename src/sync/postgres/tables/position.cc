#include "sync/postgres/tables/position.h"

#include "base/bytes/fingerprint.h"
#include "base/json.h"

namespace bergy::syncing::postgres {
namespace {

constexpr std::string_view kPositionStart = R"({"postgresql":)";
constexpr int kPositionVersion = 1;
/// Beyond this many, any key may be one of them.
constexpr size_t kMostRejectedKeys = 1000;

void write_table(JsonWriter& json, const SourceTable& table) {
  json.key("oid")
      .integer(table.oid)
      .key("file")
      .integer(table.file)
      .key("membership")
      .string(table.membership);
  json.key("schema").string(table.name.schema);
  json.key("last-number").integer(table.last_number).key("primary-key").integer(table.primary_key);
  json.key("key").begin_array();
  for (const int number : table.key) json.integer(number);
  json.end_array().key("columns").begin_array();
  for (const Column& column : table.columns) {
    json.begin_array().integer(column.number).string(column.name).integer(column.type_oid);
    json.integer(column.version).strings(column.type_marks).end_array();
  }
  json.end_array().key("partitions").begin_array();
  for (const Partition& partition : table.partitions)
    json.begin_array().integer(partition.oid).string(partition.version).end_array();
  json.end_array();
}

uint32_t as_unsigned(Json number) { return static_cast<uint32_t>(number.as_int64()); }

SourceTable read_table(Json json) {
  SourceTable table{.oid = as_unsigned(json["oid"]),
                    .file = as_unsigned(json["file"]),
                    .membership = json["membership"].as_string(),
                    .last_number = json["last-number"].as_int32(),
                    .primary_key = as_unsigned(json["primary-key"])};
  table.name.schema = json["schema"].as_string();
  for (const Json number : json["key"].items()) table.key.push_back(number.as_int32());
  for (const Json item : json["columns"].items()) {
    const std::vector<Json> parts = item.items();
    Column& column = table.columns.emplace_back(parts.at(0).as_int32(), parts.at(1).as_string(),
                                                as_unsigned(parts.at(2)), as_unsigned(parts.at(3)));
    for (const Json mark : parts.at(4).items()) column.type_marks.push_back(mark.as_string());
  }
  for (const Json item : json["partitions"].items()) {
    const std::vector<Json> parts = item.items();
    table.partitions.push_back({as_unsigned(parts.at(0)), parts.at(1).as_string()});
  }
  return table;
}

}  // namespace

void TablePosition::note_rejected(uint32_t key_hash) {
  if (rejected_keys.size() < kMostRejectedKeys) rejected_keys.insert(key_hash);
}

bool TablePosition::may_have_rejected(uint32_t key_hash) const {
  return rejected_keys.size() >= kMostRejectedKeys || rejected_keys.contains(key_hash);
}

std::string encode_position(const TablePosition& position) {
  JsonWriter json;
  json.begin_object().key("postgresql").integer(kPositionVersion).key("lsn").string(lsn_text(position.lsn));
  json.key("resumed-at")
      .string(lsn_text(position.resumed_at))
      .key("copied-at-ms")
      .integer(position.copied_at_ms);
  json.key("hidden").boolean(position.is_hidden).key("torn").boolean(position.is_torn);
  json.key("witnesses").begin_array();
  for (const Witness& witness : position.witnesses)
    json.begin_array().string(lsn_text(witness.lsn)).integer(witness.tag).end_array();
  json.end_array();
  write_table(json, position.table);
  if (const std::optional<RecentColumns>& recent = position.recent) {
    json.key("recent").begin_object().key("first-added").integer(recent->first_added);
    json.key("until").string(lsn_text(recent->until)).key("dropped").begin_array();
    for (const auto& [number, type] : recent->dropped)
      json.begin_array().integer(number).integer(type).end_array();
    json.end_array().end_object();
  }
  if (const std::optional<CopyProgress>& copy = position.copy) {
    json.key("copy").begin_object().key("next-page").integer(copy->next_page);
    json.key("oldest-xid").integer(copy->oldest_xid).end_object();
  }
  json.key("rejected-keys").begin_array();
  for (const uint32_t hash : position.rejected_keys) json.integer(hash);
  return json.end_array().end_object().finish();
}

std::optional<TablePosition> decode_position(std::string_view bytes) {
  if (!bytes.starts_with(kPositionStart)) return std::nullopt;
  const JsonDocument document(bytes);
  const Json json = document.root();
  if (json["postgresql"].as_int32() != kPositionVersion)
    throw UnsupportedError("a later version of bergy has synced this table");
  TablePosition position{.table = read_table(json),
                         .lsn = parse_lsn(json["lsn"].as_string()),
                         .resumed_at = parse_lsn(json["resumed-at"].as_string()),
                         .copied_at_ms = json["copied-at-ms"].as_int64(),
                         .is_hidden = json["hidden"].as_bool(),
                         .is_torn = json["torn"].as_bool()};
  for (const Json item : json["witnesses"].items())
    position.witnesses.push_back({parse_lsn(item.items().at(0).as_string()), item.items().at(1).as_int64()});
  if (const std::optional<Json> recent = json.find("recent")) {
    position.recent = {.first_added = (*recent)["first-added"].as_int32(),
                       .until = parse_lsn((*recent)["until"].as_string())};
    for (const Json item : (*recent)["dropped"].items())
      position.recent->dropped[item.items().at(0).as_int32()] = as_unsigned(item.items().at(1));
  }
  if (const std::optional<Json> copy = json.find("copy"))
    position.copy = {(*copy)["next-page"].as_int64(), (*copy)["oldest-xid"].as_int64()};
  for (const Json hash : json["rejected-keys"].items()) position.rejected_keys.insert(as_unsigned(hash));
  return position;
}

uint32_t hash_of_key(const SourceTable& table, const std::vector<Column>& columns,
                     std::span<const Datum> row) {
  std::string bytes;
  for (size_t index = 0; index < columns.size(); ++index) {
    // A copy gets a printed value as text, and the log in binary.
    const bool is_alike = table.is_in_key(columns[index].number) &&
                          table.find_column(columns[index].number)->type.codec != Codec::kPrinted;
    if (is_alike) bytes += row[index].bytes;
  }
  return static_cast<uint32_t>(fingerprint(bytes).low);
}

}  // namespace bergy::syncing::postgres
