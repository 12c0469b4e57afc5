#include "format/avro/binary.h"

#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy::avro {
namespace {

Value scaled(int64_t number, int64_t factor) {
  if (__builtin_mul_overflow(number, factor, &number)) Decoder::fail("a date or time is out of range");
  return number;
}

Value integer_as(int64_t number, const Node& node, const Type& type) {
  const bool nanos = type.kind() == TypeKind::kTimestampNs || type.kind() == TypeKind::kTimestampTzNs;
  const int64_t per_micro = nanos ? kNanosPerMicro : 1;
  if (is_timestamp(type) && node.kind == Kind::kInt) return scaled(number, kMicrosPerDay * per_micro);
  if (is_timestamp(type) || type.kind() == TypeKind::kTime) {
    return node.logical_type.ends_with("-millis") ? scaled(number, 1000 * per_micro) : Value(number);
  }
  return number;
}

Value bytes_as(std::string_view bytes, const Node& node, const Type& type) {
  if (type.kind() == TypeKind::kDecimal) return Decimal{decimal_from_bytes(bytes), type.scale()};
  if (type.kind() == TypeKind::kUuid && node.kind == Kind::kString) return parse_value(bytes, type);
  return std::string(bytes);
}

bool is_value_of(const Value& value, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kUnknown: return true;
    case TypeKind::kBoolean: return value.is_bool();
    case TypeKind::kFloat:
    case TypeKind::kDouble: return value.is_double();
    case TypeKind::kDecimal: return value.is_decimal();
    case TypeKind::kUuid: return value.is_bytes() && value.as_bytes().size() == 16;
    default: return is_number(type) || is_temporal(type) ? value.is_integer() : value.is_bytes();
  }
}

}  // namespace

void Decoder::fail(const char* reason) { throw CorruptFileError(reason); }

int64_t Decoder::read_long_near_the_end() {
  uint64_t bits = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(read_fixed(1)[0]);
    bits |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return unzigzag(bits);
  }
}

int64_t Decoder::read_unusual_item_count(int64_t count) {
  if (count < 0 && count != INT64_MIN) {
    count = -count;
    read_long();  // The size of the block.
  }
  if (static_cast<size_t>(count) > items_left_) fail("an array is longer than the data");
  return count;
}

void Decoder::skip_longs(int64_t count) {
  // Each number ends at a byte whose high bit is clear, so count those eight bytes at a time.
  constexpr uint64_t kLowBits = 0x0101010101010101;
  while (remaining() >= 8) {
    uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    const auto ends = static_cast<int64_t>((((~word >> 7) & kLowBits) * kLowBits) >> 56);
    if (ends >= count) break;
    count -= ends;
    next_ += sizeof word;
  }
  while (count > 0) count -= static_cast<int8_t>(read_fixed(1)[0]) >= 0 ? 1 : 0;
}

void Decoder::skip_items(const Node& node) {
  while (const int64_t count = read_item_count()) {
    for (int64_t i = 0; i < count; ++i) {
      for (const Node& child : node.children) skip(child);
    }
  }
}

void Decoder::skip(const Node& node) {
  switch (node.kind) {
    case Kind::kNull: break;
    case Kind::kBoolean: read_fixed(1); break;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum: read_long(); break;
    case Kind::kFloat: read_fixed(4); break;
    case Kind::kDouble: read_fixed(8); break;
    case Kind::kBytes:
    case Kind::kString: read_bytes(); break;
    case Kind::kFixed: read_fixed(node.size); break;
    case Kind::kRecord:
      for (const Node& field : node.children) skip(field);
      break;
    case Kind::kArray:
    case Kind::kMap: skip_items(node); break;
    case Kind::kUnion: skip(read_branch(node)); break;
  }
}

Value Decoder::read_value(const Node& node, const Type& type) {
  const Node& written = read_branch(node);
  Value value;
  switch (written.kind) {
    case Kind::kNull: return value;
    case Kind::kBoolean: value = read_boolean(); break;
    case Kind::kInt:
    case Kind::kLong: value = integer_as(read_long(), written, type); break;
    case Kind::kFloat: value = double{read_float()}; break;
    case Kind::kDouble: value = read_double(); break;
    case Kind::kBytes:
    case Kind::kString: value = bytes_as(read_bytes(), written, type); break;
    case Kind::kFixed: value = bytes_as(read_fixed(written.size), written, type); break;
    case Kind::kEnum: {
      const auto index = static_cast<uint64_t>(read_long());
      if (index >= written.symbols.size()) fail("an enum has no such symbol");
      value = written.symbols[index];
      break;
    }
    default: fail("a nested value stands where a primitive one should");
  }
  if (!is_value_of(value, type)) {
    throw CorruptFileError("'" + node.name + "' is not stored as a value of type " + type.to_string());
  }
  return value;
}

void Encoder::write_value(const Value& value, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kUnknown: break;
    case TypeKind::kBoolean: write_boolean(value.as_bool()); break;
    case TypeKind::kFloat: write_float(static_cast<float>(value.as_double())); break;
    case TypeKind::kDouble: write_double(value.as_double()); break;
    case TypeKind::kDecimal:
      write_fixed(decimal_to_bytes(value.as_decimal().unscaled, decimal_byte_width(type.precision())));
      break;
    case TypeKind::kUuid:
    case TypeKind::kFixed:
      if (std::ssize(value.as_bytes()) != (type.kind() == TypeKind::kUuid ? 16 : type.length())) {
        throw InvalidInputError("a value has the wrong length for the type " + type.to_string());
      }
      write_fixed(value.as_bytes());
      break;
    default: value.is_integer() ? write_long(value.as_integer()) : write_bytes(value.as_bytes());
  }
}

}  // namespace bergy::avro
