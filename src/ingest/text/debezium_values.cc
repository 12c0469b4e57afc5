#include "ingest/text/debezium_values.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"
#include "ingest/values/value_reader.h"

namespace bergy::ingest {
namespace {

/// What PostgreSQL's connector sends for a long value that an update did not change.
constexpr std::string_view kUnavailableValue = "__debezium_unavailable_value";
/// The same for a column of bytes, in base64 and in hexadecimal, and for an hstore that is sent as JSON.
constexpr std::array<std::string_view, 4> kUnavailableTexts{
    kUnavailableValue,
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})"};
constexpr std::string_view kUnavailableUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

struct ConnectType {
  /// Of a logical type, what follows the last dot.
  std::string_view name;
  Type (*type)();
  /// For a count of days or of time: how many of the type's units it is, or if negative, is a part of.
  int64_t factor = 0;
};

constexpr auto kConnectTypes = std::to_array<ConnectType>({{"boolean", types::boolean},
                                                           {"int8", types::int32},
                                                           {"int16", types::int32},
                                                           {"int32", types::int32},
                                                           {"int64", types::int64},
                                                           {"float", types::float32},
                                                           {"double", types::float64},
                                                           {"string", types::string},
                                                           {"bytes", types::binary},
                                                           {"Uuid", types::uuid},
                                                           {"ZonedTimestamp", types::timestamptz},
                                                           {"VariableScaleDecimal", types::string},
                                                           {"Date", types::date, 1},
                                                           {"Time", types::time, 1000},
                                                           {"MicroTime", types::time, 1},
                                                           {"NanoTime", types::time, -1000},
                                                           {"Timestamp", types::timestamp, 1000},
                                                           {"MicroTimestamp", types::timestamp, 1},
                                                           {"NanoTimestamp", types::timestamp_ns, 1}});
constexpr int kWidestDecimal = 38;

std::string_view logical_name(const Cell& schema) {
  const std::string_view name = text_at(schema, "name");
  return name.substr(name.rfind('.') + 1);
}

const ConnectType* find_connect_type(std::string_view name) {
  const auto* found = std::ranges::find(kConnectTypes, name.substr(name.rfind('.') + 1), &ConnectType::name);
  return found == kConnectTypes.end() ? nullptr : found;
}

const ConnectType* connect_type(const Cell& schema) {
  const ConnectType* logical = find_connect_type(text_at(schema, "name"));
  return logical != nullptr ? logical : find_connect_type(text_at(schema, "type"));
}

/// A number that no decimal type is sure to hold is kept exactly, as text.
Type declared_type(const Cell* schema) {
  if (schema == nullptr) return types::string();
  if (const Cell* parameters = schema->find("parameters");
      parameters != nullptr && logical_name(*schema) == "Decimal") {
    const Cell* digits = parameters->find("connect.decimal.precision");
    const int64_t precision = parse_integer(digits != nullptr ? digits->text : "").value_or(kWidestDecimal);
    const int64_t scale = parse_integer(text_at(*parameters, "scale")).value_or(-1);
    if (precision < 1 || precision > kWidestDecimal || scale < 0 || scale > precision) return types::string();
    return types::decimal(static_cast<int>(precision), static_cast<int>(scale));
  }
  if (const ConnectType* known = connect_type(*schema)) return known->type();
  if (const Cell* items = schema->find("items")) return types::list_of(declared_type(items));
  const Cell* members = schema->find("fields");
  if (members == nullptr)
    return types::map_of(declared_type(schema->find("keys")), declared_type(schema->find("values")));
  std::vector<Field> fields;
  for (const Cell& member : members->items)
    fields.push_back({.name = std::string(text_at(member, "field")), .type = declared_type(&member)});
  return types::struct_of(std::move(fields));
}

int64_t count_of(std::string_view text, const ConnectType& counted) {
  const std::optional<int64_t> count = parse_integer(text);
  require_finite(count.value_or(0), counted.type());
  int64_t value = counted.factor < 0 ? count.value_or(0) / -counted.factor : 0;
  if (!count ||
      (counted.factor < 0 ? *count % counted.factor != 0
                          : __builtin_mul_overflow(*count, counted.factor, &value)) ||
      (counted.type == types::date && !std::in_range<int32_t>(value)) ||
      (counted.type == types::time && (value < 0 || value >= kMicrosPerDay))) {
    throw CellError(
        formatted("the {} {} is no valid {}", counted.name, quote_value(text), counted.type().to_string()));
  }
  return value;
}

bool is_unavailable(const Cell& cell) {
  if (cell.kind == Cell::Kind::kString)
    return std::ranges::find(kUnavailableTexts, cell.text) != kUnavailableTexts.end();
  if (cell.kind == Cell::Kind::kObject)
    return cell.items.size() == 1 && cell.items[0].name == kUnavailableValue;
  if (cell.items.size() == 1) return is_unavailable(cell.items[0]) || cell.items[0].text == kUnavailableUuid;
  // An array of numbers has one for each letter.
  return std::ranges::equal(cell.items, kUnavailableValue, [](const Cell& item, char letter) {
    return parse_integer(item.text.substr(0, item.text.find('.'))) == letter;
  });
}

}  // namespace

const Cell* find_path(const Cell& object, std::string_view path) {
  const size_t dot = path.find('.');
  const Cell* member = object.find(path.substr(0, dot));
  if (member == nullptr || dot == std::string_view::npos) return member;
  return find_path(*member, path.substr(dot + 1));
}

std::string_view text_at(const Cell& object, std::string_view path) {
  const Cell* cell = find_path(object, path);
  return cell == nullptr || cell->kind == Cell::Kind::kNull || cell->is_nested() ? "" : cell->text;
}

const Cell* field_schema(const Cell* struct_schema, std::string_view name, size_t position) {
  const Cell* fields = struct_schema != nullptr ? struct_schema->find("fields") : nullptr;
  for (size_t tried = 0; fields != nullptr && tried < fields->items.size(); ++tried) {
    const Cell& field = fields->items[(position + tried) % fields->items.size()];
    if (text_at(field, "field") == name) return &field;
  }
  return nullptr;
}

std::optional<Type> connect_logical_type(std::string_view name) {
  if (!name.starts_with("io.debezium.") && !name.starts_with("org.apache.kafka.connect."))
    return std::nullopt;
  const ConnectType* known = find_connect_type(name);
  return known != nullptr ? std::optional(known->type()) : std::nullopt;
}

int64_t connect_time(std::string_view logical_type, std::string_view count) {
  return count_of(count, *find_connect_type(logical_type));
}

Value connect_decimal(std::string_view base64, std::string_view scale_text, const Type& type) {
  const bool is_text = type.kind() != TypeKind::kDecimal;
  const int precision = is_text ? kWidestDecimal : type.precision();
  const std::string bytes = read_base64(base64);
  const int64_t scale = parse_integer(scale_text).value_or(-1);
  const Int128 limit = power_of_ten(precision);
  const Int128 unscaled = bytes.empty() || bytes.size() > sizeof(Int128) ? limit : decimal_from_bytes(bytes);
  if (unscaled < limit && unscaled > -limit && scale >= 0 && scale <= kWidestDecimal) {
    const Decimal value{unscaled, static_cast<int>(scale)};
    return is_text ? Value(to_text(value, Type())) : value;
  }
  throw CellError(
      formatted("{} at scale {} is no decimal of up to {} digits; decimal.handling.mode=string sends any",
                quote_value(base64), scale_text, precision));
}

bool is_unmarked_element(std::string_view type, std::string_view logical_type) {
  return type == "int16" || logical_type.ends_with("Enum");
}

void EventValues::decode_members(Cell& object, const Cell* schema) {
  for (Cell& member : object.items) {
    const Cell* declared = field_schema(schema, member.name, &member - object.items.data());
    if (is_unavailable(member)) member = {.is_unchanged = true, .name = member.name};
    if (declared != nullptr) within(member.name, [&] { decode(member, *declared, false); });
  }
}

void EventValues::set_value(Cell& cell, Type type, Value value) {
  cell.kind = value.is_decimal() ? Cell::Kind::kNumber : Cell::Kind::kString;
  cell.declared = &types_.emplace_back(std::move(type));
  cell.value = &values_.emplace_back(std::move(value));
}

void EventValues::turn_pairs_into_members(Cell& map, const Cell& key_schema) {
  map.kind = Cell::Kind::kObject;
  for (Cell& entry : map.items) {
    if (entry.kind != Cell::Kind::kList || entry.items.size() != 2 || entry.items[0].is_nested() ||
        entry.items[0].kind == Cell::Kind::kNull)
      throw CellError(formatted("{} is no pair of a single key and a value", quote_value(to_json(entry))));
    std::vector<Cell> pair = std::move(entry.items);
    decode(pair[0], key_schema, true);
    entry = std::move(pair[1]);
    entry.name = pair[0].text;
  }
}

void EventValues::decode(Cell& cell, const Cell& schema, bool is_nested) {
  const Type& type = *(cell.declared = &types_.emplace_back(declared_type(&schema)));
  const std::string_view name = logical_name(schema);
  const ConnectType* known = connect_type(schema);
  const bool is_string = cell.kind == Cell::Kind::kString;
  if (name == "VariableScaleDecimal" && cell.is_nested()) {
    set_value(cell, type, connect_decimal(text_at(cell, "value"), text_at(cell, "scale"), type));
    cell.items.clear();
  } else if (name == "Decimal" && is_string) {
    set_value(cell, type, connect_decimal(cell.text, text_at(schema, "parameters.scale"), type));
  } else if (known != nullptr && known->factor != 0 && cell.kind == Cell::Kind::kNumber) {
    set_value(cell, type, count_of(cell.text, *known));
  } else if (is_string && type.kind() == TypeKind::kBinary) {
    set_value(cell, type, read_base64(cell.text));
  }
  if (!is_nested && is_unmarked_element(text_at(schema, "items.type"), text_at(schema, "items.name")))
    unmarked_arrays.push_back(cell.name);
  // A list or a struct may go into a column of text, as JSON.
  if (is_nested && cell.value != nullptr)
    cell.text = values_.emplace_back(to_text(*cell.value, type)).as_bytes();
  if (const Cell* keys = schema.find("keys"); keys != nullptr && cell.kind == Cell::Kind::kList)
    turn_pairs_into_members(cell, *keys);
  for (Cell& item : cell.items) {
    const Cell* inner = schema.find(cell.kind == Cell::Kind::kList ? "items" : "values");
    if (inner == nullptr) inner = field_schema(&schema, item.name);
    if (inner != nullptr) decode(item, *inner, true);
  }
}

}  // namespace bergy::ingest
