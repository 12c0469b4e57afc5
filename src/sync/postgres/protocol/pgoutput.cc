#include "sync/postgres/protocol/pgoutput.h"

#include "base/text.h"

namespace bergy::syncing::postgres {
namespace {

void read_tuple(WireReader& reader, std::vector<Datum>& row) {
  row.resize(reader.number<uint16_t>());
  for (Datum& datum : row) {
    datum.kind = reader.number<Datum::Kind>();
    if (datum.has_value()) {
      datum.bytes = reader.bytes(reader.number<uint32_t>());
    } else if (datum.kind != Datum::Kind::kNull && datum.kind != Datum::Kind::kUnchanged) {
      throw MalformedError("PostgreSQL sent a value of an unknown kind");
    }
  }
}

}  // namespace

Begin parse_begin(std::string_view message) {
  WireReader reader(message.substr(1));
  const auto lsn = reader.number<Lsn>();
  const auto micros = reader.number<int64_t>();
  return {.commit_lsn = lsn,
          .commit_time_ms = (micros / 1000) + (kEpochMicros / 1000),
          .xid = reader.number<uint32_t>(),
          .tag = static_cast<int64_t>(std::rotl(lsn, 32)) ^ micros};
}

Lsn parse_commit(std::string_view message) {
  WireReader reader(message.substr(1));
  reader.bytes(1 + sizeof(Lsn));  // Flags, and the commit's start.
  return reader.number<Lsn>();
}

Relation parse_relation(std::string_view message) {
  WireReader reader(message.substr(1));
  Relation relation{.oid = reader.number<Oid>()};
  reader.text();  // Its schema and its name.
  reader.text();
  relation.has_full_identity = reader.number<char>() == 'f';
  relation.attributes.resize(reader.number<uint16_t>());
  for (Relation::Attribute& attribute : relation.attributes) {
    attribute.is_identity = (reader.number<uint8_t>() & 1) != 0;
    attribute.name = reader.text();
    attribute.type = reader.number<Oid>();
    attribute.modifier = reader.number<int32_t>();
  }
  return relation;
}

void parse_row_change(std::string_view message, RowChange& change) {
  WireReader reader(message);
  change.kind = reader.number<MessageKind>();
  change.table = reader.number<Oid>();
  change.old_row.clear();
  change.new_row.clear();
  if (reader.number<char>() != 'N') {
    read_tuple(reader, change.old_row);
    if (change.kind == MessageKind::kDelete) return;
    if (reader.number<char>() != 'N') throw MalformedError("PostgreSQL sent an update without its new row");
  }
  read_tuple(reader, change.new_row);
}

std::vector<Oid> parse_truncate(std::string_view message) {
  WireReader reader(message.substr(1));
  auto count = reader.number<uint32_t>();
  reader.bytes(1);  // CASCADE and RESTART IDENTITY.
  std::vector<Oid> tables;
  for (; count > 0; --count) tables.push_back(reader.number<Oid>());
  return tables;
}

std::optional<int64_t> parse_token(std::string_view message) {
  WireReader reader(message.substr(1));
  reader.bytes(1 + sizeof(Lsn));  // Whether it is in a transaction, and its place.
  if (reader.text() != kTokenPrefix) return std::nullopt;
  return parse_integer(reader.sized_value().bytes);
}

}  // namespace bergy::syncing::postgres
