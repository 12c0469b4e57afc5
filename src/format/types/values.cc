#include "bergy/spec/values.h"

#include <bit>
#include <cmath>

#include "base/bytes/byte_order.h"
#include "base/text.h"
#include "base/time/calendar.h"

namespace bergy {

bool Value::operator==(const Value& other) const {
  if (is_double() && other.is_double()) return std::is_eq(compare_bounds(*this, other));
  return value_ == other.value_;
}

namespace {

Value timestamp_of_date(int32_t days, int64_t units_per_day) {
  int64_t timestamp = 0;
  return __builtin_mul_overflow(days, units_per_day, &timestamp) ? Value() : Value(timestamp);
}

Value from_four_bytes(std::string_view bytes, TypeKind kind) {
  switch (kind) {
    case TypeKind::kInt:
    case TypeKind::kLong:
    case TypeKind::kDate: return read_little_endian<int32_t>(bytes);
    case TypeKind::kFloat:
    case TypeKind::kDouble: return double{read_little_endian<float>(bytes)};
    case TypeKind::kTimestamp: return timestamp_of_date(read_little_endian<int32_t>(bytes), kMicrosPerDay);
    case TypeKind::kTimestampNs:
      return timestamp_of_date(read_little_endian<int32_t>(bytes), kMicrosPerDay * kNanosPerMicro);
    default: return {};
  }
}

size_t mix(size_t hash, size_t next) { return (std::rotl(hash, 23) ^ next) * 0x9E3779B97F4A7C15; }

char32_t decode_code_point(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  char32_t code = bytes.size() == 1 ? lead : lead & (0xFF >> (bytes.size() + 1));
  for (const char byte : bytes.substr(1)) code = (code << 6) | (byte & 0x3F);
  return code;
}

void append_code_point(std::string& text, char32_t code) {
  const int trailing = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  const unsigned marker = trailing == 0 ? 0 : 0xFF80 >> trailing;
  text += static_cast<char>(marker | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

Value next_string(std::string text) {
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
    const char32_t code = decode_code_point(std::string_view(text).substr(start));
    text.resize(start);
    if (code >= 0x10FFFF) continue;
    append_code_point(text, code == 0xD7FF ? 0xE000 : code + 1);  // Surrogates are not characters.
    return text;
  }
  return {};
}

Value next_binary(std::string bytes) {
  while (bytes.ends_with('\xFF')) bytes.pop_back();
  if (bytes.empty()) return {};
  bytes.back() = static_cast<char>(static_cast<uint8_t>(bytes.back()) + 1);
  return bytes;
}

}  // namespace

bool is_nan(const Value& value) { return value.is_double() && std::isnan(value.as_double()); }

std::weak_ordering compare(const Value& left, const Value& right) {
  if (left.is_integer()) return left.as_integer() <=> right.as_integer();
  if (left.is_bytes()) return left.as_bytes() <=> right.as_bytes();
  if (left.is_decimal()) return left.as_decimal().unscaled <=> right.as_decimal().unscaled;
  if (left.is_bool()) return left.as_bool() <=> right.as_bool();
  const double a = left.as_double();
  const double b = right.as_double();
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) <=> std::isnan(b);
  return (a > b) <=> (a < b);
}

std::weak_ordering compare_bounds(const Value& left, const Value& right) {
  if (left.is_double() && left.as_double() == 0 && right.as_double() == 0) {
    return std::signbit(right.as_double()) <=> std::signbit(left.as_double());
  }
  return compare(left, right);
}

size_t ValueHash::operator()(const Value& value) const {
  if (value.is_integer()) return mix(1, value.as_integer());
  if (value.is_bytes()) return std::hash<std::string>()(value.as_bytes());
  if (value.is_double()) return is_nan(value) ? 2 : std::hash<double>()(value.as_double());
  if (value.is_decimal()) {
    const Int128 unscaled = value.as_decimal().unscaled;
    return mix(static_cast<size_t>(unscaled >> 64), static_cast<size_t>(unscaled));
  }
  if (value.is_list()) return (*this)(value.as_list());
  return value.is_bool() ? 3 + static_cast<size_t>(value.as_bool()) : 0;
}

size_t ValueHash::operator()(const std::vector<Value>& tuple) const {
  size_t hash = tuple.size();
  for (const Value& value : tuple) hash = mix(hash, (*this)(value));
  return hash;
}

std::string to_bytes(const Value& value, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean: return little_endian(value.as_bool());
    case TypeKind::kInt:
    case TypeKind::kDate: return little_endian(static_cast<int32_t>(value.as_integer()));
    case TypeKind::kFloat: return little_endian(static_cast<float>(value.as_double()));
    case TypeKind::kDouble: return little_endian(value.as_double());
    case TypeKind::kDecimal: return decimal_to_bytes(value.as_decimal().unscaled);
    default: return value.is_integer() ? little_endian(value.as_integer()) : value.as_bytes();
  }
}

Value from_bytes(std::string_view bytes, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean: return bytes.size() == 1 ? Value(bytes[0] != 0) : Value();
    // Eight bytes are a timestamp, written after a promotion that the caller has not seen.
    case TypeKind::kDate: return bytes.size() == 4 ? from_four_bytes(bytes, type.kind()) : Value();
    case TypeKind::kInt:
    case TypeKind::kLong:
    case TypeKind::kTime:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
    case TypeKind::kTimestampNs:
    case TypeKind::kTimestampTzNs:
      if (bytes.size() == 4) return from_four_bytes(bytes, type.kind());
      return bytes.size() == 8 ? Value(read_little_endian<int64_t>(bytes)) : Value();
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      if (bytes.size() == 4) return from_four_bytes(bytes, type.kind());
      return bytes.size() == 8 ? Value(read_little_endian<double>(bytes)) : Value();
    case TypeKind::kDecimal:
      if (bytes.empty() || bytes.size() > sizeof(Int128)) return {};
      return Decimal{decimal_from_bytes(bytes), type.scale()};
    case TypeKind::kUuid: return bytes.size() == 16 ? Value(std::string(bytes)) : Value();
    case TypeKind::kString:
    case TypeKind::kFixed:
    case TypeKind::kBinary:
    case TypeKind::kGeometry:
    case TypeKind::kGeography: return std::string(bytes);
    default: return {};
  }
}

std::string decimal_to_bytes(Int128 unscaled, int width) {
  if (width == 0) {
    const Int128 magnitude = unscaled < 0 ? ~unscaled : unscaled;
    for (width = 1; magnitude >> ((8 * width) - 1) != 0;) ++width;
  }
  std::string bytes(width, '\0');
  for (int i = width - 1; i >= 0; --i, unscaled >>= 8) bytes[i] = static_cast<char>(unscaled & 0xFF);
  return bytes;
}

Int128 decimal_from_bytes(std::string_view bytes) {
  Int128 unscaled = !bytes.empty() && (bytes[0] & 0x80) != 0 ? -1 : 0;
  for (const unsigned char byte : bytes) unscaled = (unscaled << 8) | byte;
  return unscaled;
}

Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

Value truncate_lower_bound(const Value& value, const Type& type, int length) {
  if (type.kind() == TypeKind::kString) return std::string(utf8_prefix(value.as_bytes(), length));
  if (type.kind() == TypeKind::kBinary) return value.as_bytes().substr(0, length);
  return value;
}

Value truncate_upper_bound(const Value& value, const Type& type, int length) {
  Value prefix = truncate_lower_bound(value, type, length);
  if (prefix == value) return prefix;
  return type.kind() == TypeKind::kString ? next_string(prefix.as_bytes()) : next_binary(prefix.as_bytes());
}

}  // namespace bergy
