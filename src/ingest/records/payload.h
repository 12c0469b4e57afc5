// Parses a record's key or value: JSON, or what follows the id of a schema in a registry.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bergy/engine/stream_records.h"
#include "ingest/read_options.h"
#include "ingest/records/avro_cells.h"
#include "ingest/text/debezium_values.h"
#include "ingest/text/json_parser.h"

namespace bergy::ingest {

/// Asks the registry once for each id.
class SchemaCache {
 public:
  explicit SchemaCache(std::function<RegisteredSchema(int32_t)> find) : find_(std::move(find)) {}

  /// Null for a schema of JSON. Throws CellError.
  const AvroLayout* layout_of(int32_t id);
  /// A schema that was missing may have been registered since.
  void forget_faults() { faults_.clear(); }

 private:
  std::function<RegisteredSchema(int32_t)> find_;
  std::map<int32_t, std::unique_ptr<AvroLayout>> layouts_;
  std::map<int32_t, std::string> faults_;
};

/// A cell lasts until the next parse, if the bytes do. Each function throws CellError.
class PayloadParser {
 public:
  PayloadParser(SchemaCache& schemas, const ReadOptions& options);

  /// One object, or JSON's `null`.
  const Cell& parse_value(std::string_view bytes);
  /// An object or a single value, which may also be plain text. It is without Kafka Connect's envelope.
  const Cell& parse_key(std::string_view bytes);
  /// The `payload` of a message in that envelope, typed by its `schema`. Any other message as it is.
  const Cell& unwrapped(const Cell& message);

  /// These two are of the last parse.
  const AvroLayout* layout() const { return layout_; }
  bool has_schema() const { return layout_ != nullptr || has_envelope_; }

 private:
  /// The Avro value, if it is one. Otherwise null, and `bytes` are left as the text.
  const Cell* parse_framed(std::string_view& bytes);
  const Cell& parse_json(std::string_view text);

  SchemaCache& schemas_;
  JsonParser json_;
  AvroCells avro_;
  const AvroLayout* layout_ = nullptr;
  bool has_envelope_ = false;
  std::string bracketed_;
  Cell own_;
  std::optional<EventValues> typed_;
};

/// The `payload` of a message in Kafka Connect's envelope; otherwise the message.
const Cell& payload_of(const Cell& message);
/// Whether the bytes start as those do that have the id of a schema.
bool has_schema_id(std::string_view bytes);

}  // namespace bergy::ingest
