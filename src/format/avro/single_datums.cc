// Decodes single Avro datums, such as a stream's records, by their writer's schema.
#include "bergy/spec/avro_datums.h"

#include <utility>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"
#include "format/avro/binary.h"
#include "format/avro/schema.h"

namespace bergy::avro {
namespace {

constexpr int kWidestDatumDecimal = 38;

bool is_decimal_node(const Node& node) {
  return node.logical_type == "decimal" && (node.kind == Kind::kBytes || node.kind == Kind::kFixed) &&
         node.precision > 0 && node.scale >= 0 && node.scale <= node.precision;
}

Type type_of_long_node(std::string_view logical) {
  if (logical == "time-micros") return types::time();
  if (logical == "timestamp-millis" || logical == "timestamp-micros") return types::timestamptz();
  if (logical == "local-timestamp-millis" || logical == "local-timestamp-micros") return types::timestamp();
  if (logical == "timestamp-nanos") return types::timestamptz_ns();
  return logical == "local-timestamp-nanos" ? types::timestamp_ns() : types::int64();
}

/// As Avro prescribes, a logical type that is unknown or invalid is ignored.
Type primitive_type_of(const Node& node) {
  const std::string& logical = node.logical_type;
  if (is_decimal_node(node))
    return node.precision > kWidestDatumDecimal ? types::string()
                                                : types::decimal(node.precision, node.scale);
  switch (node.kind) {
    case Kind::kBoolean: return types::boolean();
    case Kind::kInt:
      if (logical == "time-millis") return types::time();
      return logical == "date" ? types::date() : types::int32();
    case Kind::kLong: return type_of_long_node(logical);
    case Kind::kFloat: return types::float32();
    case Kind::kDouble: return types::float64();
    case Kind::kBytes: return types::binary();
    case Kind::kString: return logical == "uuid" ? types::uuid() : types::string();
    case Kind::kEnum: return types::string();
    case Kind::kFixed:
      if (logical == "uuid" && node.size == 16) return types::uuid();
      return node.size == 0 ? types::binary() : types::fixed(node.size);
    default: return types::unknown();
  }
}

AvroType datum_type_of(const Node& node) {
  AvroType type{.name = node.name, .primitive = primitive_type_of(node), .logical_type = node.logical_type};
  if (node.kind == Kind::kRecord) type.kind = AvroType::Kind::kRecord;
  if (node.kind == Kind::kArray) type.kind = AvroType::Kind::kArray;
  if (node.kind == Kind::kMap) type.kind = AvroType::Kind::kMap;
  if (node.kind == Kind::kUnion) type.kind = AvroType::Kind::kUnion;
  for (const Node& child : node.children) type.parts.push_back(datum_type_of(child));
  return type;
}

class DatumReader {
 public:
  explicit DatumReader(std::string_view bytes)
      : in_(bytes), values_left_(kSpareValues + (4 * bytes.size())) {}

  Value read_whole(const Node& node, const AvroType& type) {
    Value value = read(node, type);
    if (in_.remaining() > 0) Decoder::fail("more bytes follow the value");
    return value;
  }

 private:
  /// Some values take no bytes, so the size of the input does not bound their number.
  static constexpr size_t kSpareValues = 100'000;

  Value read(const Node& node, const AvroType& type) {
    if (values_left_-- == 0) Decoder::fail("it has too many values that take no bytes");
    if (type.kind == AvroType::Kind::kPrimitive) return read_primitive(node, type.primitive);
    Value::List items;
    const auto read_parts = [&] {
      for (size_t i = 0; i < type.parts.size(); ++i) items.push_back(read(node.children[i], type.parts[i]));
    };
    if (type.kind == AvroType::Kind::kUnion) {
      const Node& branch = in_.read_branch(node);
      const int64_t number = &branch - node.children.data();
      items.reserve(2);
      items.emplace_back(number);
      items.push_back(read(branch, type.parts[number]));
    } else if (type.kind == AvroType::Kind::kRecord) {
      items.reserve(type.parts.size());
      read_parts();
    } else {
      while (const int64_t count = in_.read_item_count()) {
        for (int64_t item = 0; item < count; ++item) read_parts();
      }
    }
    return Value(std::move(items));
  }

  Value read_primitive(const Node& node, const Type& type) {
    if (is_decimal_node(node)) return read_decimal(node, type);
    Value value = in_.read_value(node, type);
    const TypeKind kind = type.kind();
    if ((kind == TypeKind::kInt || kind == TypeKind::kDate) && !std::in_range<int32_t>(value.as_integer()))
      Decoder::fail("an int is out of range");
    if (kind == TypeKind::kTime && (value.as_integer() < 0 || value.as_integer() >= kMicrosPerDay))
      Decoder::fail("a time of day is out of range");
    if (kind == TypeKind::kString && !is_valid_utf8(value.as_bytes())) Decoder::fail("a string is not UTF-8");
    return value;
  }

  Value read_decimal(const Node& node, const Type& type) {
    std::string_view bytes = node.kind == Kind::kFixed ? in_.read_fixed(node.size) : in_.read_bytes();
    // Leading bytes may only repeat the sign.
    while (bytes.size() > sizeof(Int128) && bytes[0] == ((bytes[1] & 0x80) != 0 ? '\xFF' : '\0'))
      bytes.remove_prefix(1);
    const Int128 limit = power_of_ten(std::min(node.precision, kWidestDatumDecimal));
    const Int128 unscaled = bytes.size() > sizeof(Int128) ? limit : decimal_from_bytes(bytes);
    if (unscaled >= limit || unscaled <= -limit || node.scale > kWidestDatumDecimal)
      Decoder::fail("a decimal has more digits than its type, or more than 38");
    const Decimal value{unscaled, node.scale};
    return type.kind() == TypeKind::kDecimal ? Value(value) : Value(to_text(value, Type()));
  }

  Decoder in_;
  size_t values_left_;
};

}  // namespace
}  // namespace bergy::avro

namespace bergy {

struct AvroSchema::Written {
  avro::Node node;
};

AvroSchema::AvroSchema(std::span<const std::string> texts) {
  // In a union, each branch may name the types of those before it.
  avro::Node all = avro::parse_schema("[" + join(texts, ",") + "]");
  if (texts.empty() || all.children.size() != texts.size())
    throw CorruptFileError("an Avro schema must be one JSON value");
  written_ = std::make_shared<const Written>(Written{std::move(all.children.back())});
  root_ = avro::datum_type_of(written_->node);
}

Value AvroSchema::decode(std::string_view bytes) const try {
  return avro::DatumReader(bytes).read_whole(written_->node, root_);
} catch (const InvalidInputError& error) {
  throw CorruptFileError(error.what());  // Text that is no UUID.
}

}  // namespace bergy
