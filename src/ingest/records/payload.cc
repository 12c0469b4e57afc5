#include "ingest/records/payload.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

/// A zero, and the id in four bytes, the highest first.
constexpr size_t kFrameBytes = 5;

bool is_plain_text(std::string_view bytes) {
  return is_valid_utf8(bytes) && std::ranges::none_of(bytes, [](unsigned char c) { return c < '\t'; });
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

/// Braces alone may as well be those of a GUID. Java prints a map as `{id=1}`, which no column would equal.
bool is_meant_as_object(std::string_view key) {
  return key.starts_with('{') && (key == "{}" || key.find_first_of("\":=") != std::string_view::npos);
}

}  // namespace

bool has_schema_id(std::string_view bytes) { return bytes.size() >= kFrameBytes && bytes[0] == '\0'; }

const Cell& payload_of(const Cell& message) {
  if (message.items.size() != 2) return message;
  const Cell* schema = message.find("schema");
  const Cell* payload = message.find("payload");
  const bool is_envelope = schema != nullptr && payload != nullptr &&
                           (schema->kind == Cell::Kind::kNull || schema->find("type") != nullptr);
  return is_envelope ? *payload : message;
}

const AvroLayout* SchemaCache::layout_of(int32_t id) {
  if (const auto known = layouts_.find(id); known != layouts_.end()) return known->second.get();
  if (!find_) {
    throw CellError(
        "this is binary data. If it starts with the id of a schema, name the registry with "
        "`options.schema_registry`");
  }
  if (!faults_.contains(id)) {
    try {
      const RegisteredSchema found = find_(id);
      auto layout = found.is_avro ? std::make_unique<AvroLayout>(found.texts) : nullptr;
      return layouts_.emplace(id, std::move(layout)).first->second.get();
    } catch (const NotFoundError& error) {
      faults_[id] = error.what();
    } catch (const UnsupportedError& error) {
      faults_[id] = error.what();
    } catch (const CorruptFileError& error) {
      faults_[id] = formatted("its schema, number {}, cannot be used: {}", id, error.what());
    }
  }
  throw CellError(faults_.at(id));
}

PayloadParser::PayloadParser(SchemaCache& schemas, const ReadOptions& options)
    : schemas_(schemas), json_(Limits(options.memory_limit).json_values, reads_plain_values(options)) {}

const Cell* PayloadParser::parse_framed(std::string_view& bytes) {
  layout_ = nullptr;
  has_envelope_ = false;
  if (!has_schema_id(bytes)) return nullptr;
  uint32_t id = 0;
  for (const unsigned char byte : bytes.substr(1, kFrameBytes - 1)) id = (id << 8) | byte;
  layout_ = schemas_.layout_of(static_cast<int32_t>(id));
  bytes.remove_prefix(kFrameBytes);
  return layout_ != nullptr ? &avro_.read(*layout_, bytes) : nullptr;
}

const Cell& PayloadParser::parse_json(std::string_view text) {
  if (!is_valid_utf8(text)) throw CellError(formatted("{} is not UTF-8", quote_value(text)));
  const Cell& message = json_.parse(text);
  has_envelope_ = &payload_of(message) != &message;
  return message;
}

const Cell& PayloadParser::parse_value(std::string_view bytes) {
  if (const Cell* avro = parse_framed(bytes)) {
    if (avro->kind == Cell::Kind::kObject || avro->kind == Cell::Kind::kNull) return *avro;
    throw CellError(formatted("the Avro value {} is not a record", quote_value(to_json(*avro))));
  }
  const std::string_view text = trimmed(without_byte_order_mark(bytes));
  if (text.starts_with('{')) return parse_json(text);
  if (text == "null") return own_ = Cell();
  throw CellError(text.empty() ? "its value is empty"
                               : formatted("{} is not a JSON object", quote_value(text)));
}

const Cell& PayloadParser::parse_key(std::string_view bytes) {
  if (const Cell* avro = parse_framed(bytes)) return *avro;
  if (const std::string_view text = without_byte_order_mark(bytes); is_meant_as_object(text))
    return unwrapped(parse_json(text));
  if (bytes.starts_with('"')) {
    const Cell& list = parse_json(bracketed_ = formatted("[{}]", bytes));
    if (list.items.size() == 1) return list.items[0];
  } else if (is_plain_text(bytes) && !bytes.starts_with("Struct{")) {
    // The latter is how Kafka Connect's StringConverter prints an object, which no column would equal.
    return own_ = Cell{.kind = Cell::Kind::kString, .text = bytes};
  }
  throw CellError(formatted("{} is neither JSON, nor a single value as text", quote_value(bytes)));
}

const Cell& PayloadParser::unwrapped(const Cell& message) {
  if (!has_envelope_) return message;
  own_ = payload_of(message);
  const Cell& schema = *message.find("schema");
  if (own_.kind == Cell::Kind::kObject) {
    typed_.emplace().decode_members(own_, &schema);
  } else if (schema.is_nested()) {
    typed_.emplace().decode(own_, schema, true);
  }
  return own_;
}

}  // namespace bergy::ingest
