#include "bergy/spec/variant_fields.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace variant {
namespace {

/// No two numbers of so many digits have the same nearest double.
constexpr int kDigitsOfADouble = 15;

bool is_whole_number(Primitive type) { return type >= Primitive::kInt8 && type <= Primitive::kInt64; }

/// From 1 to 16 little-endian bytes.
Int128 signed_number(std::string_view bytes) {
  Int128 number = static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

size_t bytes_of_number(Primitive type) {
  using enum Primitive;
  if (type == kInt8) return 1;
  if (type == kInt16) return 2;
  if (type == kInt32 || type == kDate || type == kDecimal4) return 4;
  return type == kDecimal16 ? 16 : 8;
}

bool has_at_most(Int128 number, int digits) {
  return digits >= 0 && number < power_of_ten(digits) && number > -power_of_ten(digits);
}

Value convert_exact_number(const Scalar& scalar, const Type& type) {
  const Decimal number =
      is_decimal(scalar.type) ? scalar.value.as_decimal() : Decimal{scalar.value.as_integer(), 0};
  if (type.kind() == TypeKind::kDecimal) {
    const int zeros = type.scale() - number.scale;
    if (zeros < 0 || !has_at_most(number.unscaled, type.precision() - zeros)) return {};
    return Decimal{number.unscaled * power_of_ten(zeros), type.scale()};
  }
  // To compare the widest decimals, SQL may round the other side.
  if (scalar.type == Primitive::kDecimal16 || number.scale > most_digits(Primitive::kDecimal8) ||
      !has_at_most(number.unscaled, kDigitsOfADouble))
    return {};
  const auto as_double = [](Int128 whole) { return static_cast<double>(static_cast<int64_t>(whole)); };
  return as_double(number.unscaled) / as_double(power_of_ten(number.scale));
}

/// Whether all values of the one type are of the other as they are.
bool is_always_of(Primitive stored, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kBoolean: return stored == Primitive::kTrue;
    case TypeKind::kString: return stored == Primitive::kString;
    case TypeKind::kDouble: return stored == Primitive::kDouble;
    case TypeKind::kLong: return is_whole_number(stored);
    default: return false;
  }
}

std::string escaped_in_path(char c) {
  constexpr std::string_view kSpecial = "\b\t\f\n\r'\\";
  constexpr std::string_view kLetters = "btfnr'\\";
  if (const size_t index = kSpecial.find(c); index != std::string_view::npos) return {'\\', kLetters[index]};
  return static_cast<uint8_t>(c) < ' ' ? formatted("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
}

}  // namespace

int most_digits(Primitive decimal) {
  if (decimal == Primitive::kDecimal4) return 9;
  return decimal == Primitive::kDecimal8 ? 18 : 38;
}

Type type_of(Primitive type, int scale) {
  using enum Primitive;
  switch (type) {
    case kNull: return types::unknown();
    case kTrue:
    case kFalse: return types::boolean();
    case kInt8:
    case kInt16:
    case kInt32: return types::int32();
    case kInt64: return types::int64();
    case kFloat: return types::float32();
    case kDouble: return types::float64();
    case kDate: return types::date();
    case kTime: return types::time();
    case kTimestamp: return types::timestamp();
    case kTimestampTz: return types::timestamptz();
    case kTimestampNs: return types::timestamp_ns();
    case kTimestampTzNs: return types::timestamptz_ns();
    case kBinary: return types::binary();
    case kString: return types::string();
    case kUuid: return types::uuid();
    default: return types::decimal(most_digits(type), scale);
  }
}

Scalar scalar_of(const Node& primitive) {
  using enum Primitive;
  const Primitive type = primitive.type;
  const std::string_view payload = primitive.payload;
  if (is_decimal(type))
    return {type, Decimal{signed_number(payload.substr(1)), static_cast<uint8_t>(payload[0])}};
  switch (type) {
    case kNull: return {};
    case kTrue:
    case kFalse: return {kTrue, type == kTrue};
    case kFloat: return {type, double{read_little_endian<float>(payload)}};
    case kDouble: return {type, read_little_endian<double>(payload)};
    case kBinary:
    case kString:
    case kUuid: return {type, std::string(payload)};
    default: return {type, static_cast<int64_t>(signed_number(payload))};
  }
}

std::string encode_scalar(const Scalar& scalar) {
  const auto& [type, value] = scalar;
  if (value.is_null()) return encode_primitive(Primitive::kNull);
  if (value.is_bool()) return encode_primitive(value.as_bool() ? Primitive::kTrue : Primitive::kFalse);
  if (value.is_bytes()) return encode_primitive(type, value.as_bytes());
  if (value.is_double()) return encode_primitive(type, to_bytes(value, type_of(type, 0)));
  const size_t size = bytes_of_number(type);
  if (value.is_integer()) return encode_primitive(type, little_endian(value.as_integer()).substr(0, size));
  const auto& [unscaled, scale] = value.as_decimal();
  return encode_primitive(type, static_cast<char>(scale) + little_endian(unscaled).substr(0, size));
}

Value convert(const Scalar& scalar, const Type& type) {
  if (scalar.value.is_null() || is_always_of(scalar.type, type)) return scalar.value;
  // SQL takes the ends of a time's range for infinities.
  const auto if_within = [&](bool is_of_type, int64_t end) {
    const bool fits = is_of_type && scalar.value.as_integer() < end && scalar.value.as_integer() > -end;
    return fits ? scalar.value : Value();
  };
  switch (type.kind()) {
    case TypeKind::kInt: return if_within(is_whole_number(scalar.type), int64_t{INT32_MAX} + 1);
    case TypeKind::kDate: return if_within(scalar.type == Primitive::kDate, INT32_MAX);
    case TypeKind::kTimestamp: return if_within(scalar.type == Primitive::kTimestamp, INT64_MAX);
    case TypeKind::kTimestampTz: return if_within(scalar.type == Primitive::kTimestampTz, INT64_MAX);
    case TypeKind::kDouble:
    case TypeKind::kDecimal:
      return is_whole_number(scalar.type) || is_decimal(scalar.type) ? convert_exact_number(scalar, type)
                                                                     : Value();
    default: return {};
  }
}

std::string normalized_path(std::span<const std::string> path) {
  std::string text = "$";
  for (const std::string& key : path) {
    text += "['";
    for (const char c : key) text += escaped_in_path(c);
    text += "']";
  }
  return text;
}

std::string encode_bounds(const std::map<std::string, Scalar>& bounds) {
  std::vector<Member> members;
  members.reserve(bounds.size());
  for (const auto& [path, bound] : bounds) members.push_back({path, encode_scalar(bound)});
  Dictionary dictionary;
  const std::string object = encode_object(members, "", dictionary);
  return dictionary.encode() + object;
}

std::optional<Scalar> find_bound(std::string_view bounds, const Path& path) {
  try {
    const Dictionary dictionary(bounds);
    if (dictionary.keys().empty()) return std::nullopt;
    // The object follows the last key of its metadata.
    const std::string_view last = dictionary.keys().back();
    const Node object = parse(bounds.substr(last.data() + last.size() - bounds.data()), dictionary);
    const auto slot = std::ranges::find(object.slots, normalized_path(path), &Slot::key);
    if (slot == object.slots.end()) return std::nullopt;
    validate(object.item(*slot), dictionary);
    Scalar bound = scalar_of(parse(object.item(*slot), dictionary));
    return bound.value.is_null() || is_nan(bound.value) ? std::nullopt : std::optional(std::move(bound));
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

}  // namespace variant

namespace {

ValueRange only_nulls() { return {.may_have_nan = false, .may_have_ordinary = false}; }

ValueRange range_in_manifest(const VariantPart& part, const Filter& test, const DataFile& file) {
  const std::optional<ColumnStats> stats = file.stats.find(part.column_id);
  if (!stats) return {};
  if (stats->value_count > 0 && stats->null_count == stats->value_count) return only_nulls();
  if (!stats->lower_bound || !stats->upper_bound) return {};
  const auto lower = variant::find_bound(*stats->lower_bound, part.path);
  const auto upper = variant::find_bound(*stats->upper_bound, part.path);
  if (!lower || !upper || lower->type != upper->type) return {};
  // The specification lets bounds be those of an array's elements. The text of an array begins with `[`.
  if (part.prints_others && part.role == VariantPart::Role::kConverted &&
      may_match(test, [](const Filter&) { return ValueRange{"[", "\\"}; }))
    return {};
  ValueRange range =
      range_of(part, lower->type,
               {.lower = lower->value, .upper = upper->value, .may_have_nan = lower->value.is_double()});
  const bool is_reversed = !range.lower.is_null() && std::is_gt(compare(range.lower, range.upper));
  return is_reversed ? ValueRange() : range;
}

}  // namespace

Type VariantPart::column_type() const {
  if (role == Role::kConverted) return type;
  return role == Role::kPresence ? types::boolean() : types::variant();
}

const VariantPart* find_part(std::span<const VariantPart> parts, int32_t id) {
  const auto found = std::ranges::find(parts, id, &VariantPart::id);
  return found == parts.end() ? nullptr : &*found;
}

ValueRange range_of(const VariantPart& part, variant::Primitive stored, const ValueRange& values) {
  using enum VariantPart::Role;
  if (!values.may_have_ordinary && !values.may_have_nan) return only_nulls();
  if (part.role == kWhole || part.role == kPresence) return {};
  ValueRange converted = values;
  converted.lower = variant::convert({stored, values.lower}, part.type);
  converted.upper = variant::convert({stored, values.upper}, part.type);
  // Writers disagree on whether a member of a group that is NULL counts as NULL.
  converted.may_have_null = true;
  // All that lies between two values that convert does too.
  if (!variant::is_always_of(stored, part.type) && (converted.lower.is_null() || converted.upper.is_null()))
    return {};
  return part.role == kConverted ? converted : only_nulls();
}

bool parts_may_match(const Filter& filter, std::span<const VariantPart> parts, const DataFile& file) {
  return may_match(filter, [&](const Filter& test) {
    if (const VariantPart* part = find_part(parts, test.field_id))
      return range_in_manifest(*part, test, file);
    if (stats_may_match(test, file)) return ValueRange();
    return ValueRange{.may_have_null = false, .may_have_nan = false, .may_have_ordinary = false};
  });
}

}  // namespace bergy
