#include "bergy/spec/transforms.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

// In the order of TransformKind.
constexpr auto kTransformNames = std::to_array<std::string_view>(
    {"identity", "bucket", "truncate", "year", "month", "day", "hour", "void"});

bool takes_parameter(TransformKind kind) {
  return kind == TransformKind::kBucket || kind == TransformKind::kTruncate;
}

}  // namespace

Transform Transform::parse(std::string_view text) {
  const size_t open = text.find('[');
  const std::optional<int64_t> parameter =
      open != std::string_view::npos && text.ends_with(']')
          ? parse_integer(trim(text.substr(open + 1, text.size() - open - 2)))
          : std::nullopt;
  for (size_t i = 0; i < kTransformNames.size(); ++i) {
    const auto kind = static_cast<TransformKind>(i);
    if (!takes_parameter(kind) && equals_ignoring_case(text, kTransformNames[i])) return {kind};
    if (takes_parameter(kind) && parameter &&
        equals_ignoring_case(text.substr(0, open), kTransformNames[i])) {
      if (*parameter < 1 || *parameter > INT32_MAX) {
        throw InvalidInputError(formatted("the number in {} must be between 1 and {}", text, INT32_MAX));
      }
      return {kind, static_cast<int32_t>(*parameter)};
    }
  }
  return {.kind = TransformKind::kUnknown, .unknown_name = std::string(text)};
}

std::string Transform::to_string() const {
  if (kind == TransformKind::kUnknown) return unknown_name;
  const std::string_view name = kTransformNames[static_cast<size_t>(kind)];
  return takes_parameter(kind) ? formatted("{}[{}]", name, parameter) : std::string(name);
}

namespace {

uint32_t scramble(uint32_t word) { return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U; }
uint32_t absorb(uint32_t hash, uint32_t word) {
  return (std::rotl(hash ^ scramble(word), 13) * 5) + 0xE6546B64U;
}

int32_t finish_hash(uint32_t hash, size_t size) {
  hash ^= static_cast<uint32_t>(size);
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return static_cast<int32_t>(hash ^ (hash >> 16));
}

[[noreturn]] void refuse_overflow(const Transform& transform, const std::string& value) {
  throw InvalidInputError(formatted("{} of {} is out of range for its type", transform.to_string(), value));
}

[[noreturn]] void refuse_unknown(const Transform& transform) {
  throw UnsupportedError(formatted("bergy cannot compute the transform '{}'", transform.to_string()));
}

int64_t truncate_integer(const Transform& transform, int64_t value, TypeKind source) {
  int64_t result = 0;
  if (__builtin_sub_overflow(value, floor_mod<int64_t>(value, transform.parameter), &result) ||
      (source == TypeKind::kInt && result < INT32_MIN)) {
    refuse_overflow(transform, std::to_string(value));
  }
  return result;
}

Value truncate_decimal(const Transform& transform, const Value& value, const Type& source) {
  Decimal result = value.as_decimal();
  result.unscaled -= floor_mod<Int128>(result.unscaled, transform.parameter);
  if (result.unscaled <= -power_of_ten(source.precision()))
    refuse_overflow(transform, to_text(value, source));
  return result;
}

}  // namespace

bool can_transform(const Transform& transform, const Type& source) {
  const TypeKind kind = source.kind();
  const bool truncatable = kind == TypeKind::kInt || kind == TypeKind::kLong || kind == TypeKind::kDecimal ||
                           kind == TypeKind::kString || kind == TypeKind::kBinary;
  const bool dated = kind == TypeKind::kDate || is_timestamp(source);
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return source.is_primitive() && kind != TypeKind::kGeometry && kind != TypeKind::kGeography;
    case TransformKind::kBucket:
      return transform.parameter > 0 && (truncatable || dated || kind == TypeKind::kTime ||
                                         kind == TypeKind::kUuid || kind == TypeKind::kFixed);
    case TransformKind::kTruncate: return transform.parameter > 0 && truncatable;
    case TransformKind::kYear:
    case TransformKind::kMonth:
    case TransformKind::kDay: return dated;
    case TransformKind::kHour: return is_timestamp(source);
    case TransformKind::kVoid: return true;
    case TransformKind::kUnknown: break;
  }
  return false;
}

Type result_type(const Transform& transform, const Type& source) {
  switch (transform.kind) {
    case TransformKind::kIdentity:
    case TransformKind::kTruncate: return source;
    case TransformKind::kVoid: return source.is_primitive() ? source : types::int32();
    case TransformKind::kDay: return types::date();
    case TransformKind::kUnknown: return types::unknown();
    default: return types::int32();
  }
}

int64_t apply_transform(const Transform& transform, int64_t value, TypeKind source) {
  if (transform.kind == TransformKind::kIdentity) return value;
  if (transform.kind == TransformKind::kTruncate) return truncate_integer(transform, value, source);
  if (source == TypeKind::kTimestampNs || source == TypeKind::kTimestampTzNs) {
    value = floor_div(value, kNanosPerMicro);
  }
  if (transform.kind == TransformKind::kBucket) return bucket_of(hash_integer(value), transform.parameter);
  if (transform.kind == TransformKind::kHour) {
    const int64_t hours = floor_div(value, kMicrosPerHour);
    if (hours != static_cast<int32_t>(hours)) refuse_overflow(transform, to_text(value, types::timestamp()));
    return hours;
  }
  const int64_t days = source == TypeKind::kDate ? value : floor_div(value, kMicrosPerDay);
  if (transform.kind == TransformKind::kDay) return days;
  const CivilDate date = civil_from_days(days);
  if (transform.kind == TransformKind::kYear) return date.year - 1970;
  if (transform.kind == TransformKind::kMonth) return ((date.year - 1970) * 12) + date.month - 1;
  refuse_unknown(transform);
}

Value apply_transform(const Transform& transform, const Value& value, const Type& source) {
  if (transform.kind == TransformKind::kUnknown) refuse_unknown(transform);
  if (value.is_null() || transform.kind == TransformKind::kVoid) return {};
  if (transform.kind == TransformKind::kIdentity) return value;
  if (value.is_integer()) return apply_transform(transform, value.as_integer(), source.kind());
  if (transform.kind == TransformKind::kBucket) {
    return bucket_of(hash_bytes(to_bytes(value, source)), transform.parameter);
  }
  if (value.is_decimal()) return truncate_decimal(transform, value, source);
  return truncate_lower_bound(value, source, transform.parameter);
}

int32_t hash_bytes(std::string_view bytes) {
  uint32_t hash = 0;
  uint32_t word = 0;
  size_t done = 0;
  for (; done + sizeof word <= bytes.size(); done += sizeof word) {
    std::memcpy(&word, &bytes[done], sizeof word);
    hash = absorb(hash, word);
  }
  word = 0;
  if (done < bytes.size()) std::memcpy(&word, &bytes[done], bytes.size() - done);
  return finish_hash(hash ^ scramble(word), bytes.size());
}

int32_t hash_integer(int64_t value) {
  return finish_hash(absorb(absorb(0, static_cast<uint32_t>(value)), static_cast<uint32_t>(value >> 32)),
                     sizeof value);
}

}  // namespace bergy
