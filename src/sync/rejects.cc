#include "sync/rejects.h"

#include <map>

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/upserts.h"

namespace bergy::syncing {
namespace {

/// A record may have been rejected for its very bytes.
std::string storable_text(std::string_view bytes) {
  if (is_valid_utf8(bytes)) return std::string(bytes);
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte < 0x80 && byte != '\\') {
      text += static_cast<char>(byte);
    } else {
      text += formatted("\\x{:02X}", byte);
    }
  }
  return text;
}

std::string digest_of(const RejectedRecord& record, const std::string& sync_name) {
  std::string parts;
  for (const std::string& part : {sync_name, record.table.to_string(), record.position, record.record})
    parts += formatted("{}:{}", part.size(), part);
  const Fingerprint print = fingerprint(parts);
  return formatted("{:016x}{:016x}", print.high, print.low);
}

}  // namespace

TableDefinition rejects_definition() {
  TableDefinition definition{.schema = {.fields = {{.name = "id", .type = types::string(), .required = true},
                                                   {.name = "rejected_at", .type = types::timestamptz()}}},
                             .identifier_fields = {"id"}};
  for (const char* name : {"sync", "target", "position", "cause", "record"})
    definition.schema.fields.push_back({.name = name, .type = types::string()});
  return definition;
}

void require_table_of_rejects(const Table& table) {
  const Schema schema = table.schema();
  const TableDefinition wanted = rejects_definition();
  for (const Field& field : wanted.schema.fields) {
    if (const Field* found = schema.find(field.name); found != nullptr && found->type == field.type) continue;
    throw InvalidInputError(formatted(
        "`options.rejects` names {}, which is no table of rejects: it lacks the column {} of type {}",
        table.name(), field.name, field.type.to_string()));
  }
}

void add_rejects(Transaction& transaction, std::span<const RejectedRecord> records,
                 const SyncOptions& options) {
  const int64_t rejected_us = now_ms() * 1000;
  std::map<std::string, int64_t> repeats;
  std::vector<std::vector<Value>> rows;
  for (const RejectedRecord& record : records) {
    const std::string digest = digest_of(record, options.name);
    rows.push_back({formatted("{}-{}", digest, ++repeats[digest]), rejected_us, options.name,
                    record.table.to_string(), storable_text(record.position),
                    storable_text(options.reword ? options.reword(record.cause) : record.cause),
                    storable_text(record.record)});
  }
  Schema columns = rejects_definition().schema;
  int32_t id = 0;
  for (Field& field : columns.fields) field.id = ++id;
  upsert_rows(transaction, data::to_batch_stream(data::batch_of(columns, rows)),
              {.keys = {"id"}, .missing_columns = MissingColumns::kNull, .skip_unchanged = false}, {},
              {.updates = false});
}

}  // namespace bergy::syncing
