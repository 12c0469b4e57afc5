#include "ingest/value_reader.h"

#include <charconv>
#include <format>
#include <utility>

#include "format/calendar.h"
#include "format/text.h"
#include "format/value_text.h"
#include "format/values.h"

namespace bergy::ingest {
namespace {

constexpr int64_t kNanosPerDay = format::kMicrosPerDay * format::kNanosPerMicro;
constexpr std::string_view kOutOfRange = "it is out of range";

[[noreturn]] void refuse(std::string_view text, const Type& type, std::string_view reason = "") {
  if (reason.empty())
    throw CellError(std::format("{} is not a valid {}", quote_value(text), type.to_string()));
  throw CellError(
      std::format("{} does not fit the type {}: {}", quote_value(text), type.to_string(), reason));
}

[[noreturn]] void refuse_number(std::string_view text, const Type& type) {
  if (to_plain_number(text, ',') || to_plain_number(text, '.')) {
    refuse(text, type, "say whether its decimals follow a comma or a point, with --decimal-mark");
  }
  refuse(text, type);
}

/// The common case of a decimal, without the cost of the general one.
std::optional<Decimal> short_decimal(std::string_view text) {
  constexpr size_t kDigitsInALong = 18;
  const std::optional<Number> number = scan_number(text);
  if (!number || !number->exponent.empty() || text.size() > kDigitsInALong) return std::nullopt;
  int64_t unscaled = 0;
  for (const char digit : number->whole) unscaled = (unscaled * 10) + (digit - '0');
  for (const char digit : number->fraction) unscaled = (unscaled * 10) + (digit - '0');
  return Decimal{number->is_negative ? -unscaled : unscaled, static_cast<int>(number->fraction.size())};
}

Int128 exact_decimal(std::string_view text, const Type& type, int precision, int scale) {
  std::optional<Decimal> value = short_decimal(text);
  if (!value) value = format::parse_decimal(text);
  if (!value && scan_number(text)) refuse(text, type, "it has too many digits");
  if (!value) refuse_number(text, type);
  if (value->unscaled == 0) return 0;

  for (; value->scale > scale; --value->scale) {
    if (value->unscaled % 10 != 0) {
      refuse(text, type, scale == 0 ? "it is not a whole number" : "it has more digits after the point");
    }
    value->unscaled /= 10;
  }
  const int shift = scale - value->scale;
  const Int128 magnitude = value->unscaled < 0 ? -value->unscaled : value->unscaled;
  if (shift > precision || magnitude >= format::power_of_ten(precision - shift))
    refuse(text, type, kOutOfRange);
  return value->unscaled * format::power_of_ten(shift);
}

template <typename Float>
double parse_floating(std::string_view text, const Type& type) {
  const std::optional<Number> number = scan_number(text);
  if (!number && !is_non_finite(text)) refuse_number(text, type);
  Float value = 0;
  const char* start = text.data() + (text.starts_with('+') ? 1 : 0);
  if (std::from_chars(start, text.data() + text.size(), value).ec != std::errc())
    refuse(text, type, kOutOfRange);
  // A fraction is rounded, as everywhere; a whole number that changes is likely an identifier.
  if (number && number->fraction.empty() && number->exponent.empty() && number->whole.size() > 7 &&
      number->whole != std::format("{:0{}.0f}", value < 0 ? -value : value, number->whole.size())) {
    refuse(text, type, "it would lose digits");
  }
  return value;
}

bool has_zone(const Type& type) {
  return type.kind() == TypeKind::kTimestampTz || type.kind() == TypeKind::kTimestampTzNs;
}

int64_t from_nanos(Int128 nanos, std::string_view text, const Type& type) {
  if (type.kind() != TypeKind::kTimestampNs && type.kind() != TypeKind::kTimestampTzNs) {
    if (nanos % format::kNanosPerMicro != 0) refuse(text, type, "it is finer than a microsecond");
    nanos /= format::kNanosPerMicro;
  }
  if (nanos < INT64_MIN || nanos > INT64_MAX) refuse(text, type, kOutOfRange);
  return static_cast<int64_t>(nanos);
}

}  // namespace

std::string_view ValueReader::plain_number(std::string_view text, const Type& type) {
  if (spelling_.decimal_mark && !is_non_finite(text)) {
    std::optional<std::string> plain = to_plain_number(text, *spelling_.decimal_mark);
    if (!plain)
      refuse(text, type, std::format("it is no number with the decimal mark '{}'", *spelling_.decimal_mark));
    plain_ = std::move(*plain);
    return plain_;
  }
  if (habits_.decimal_comma) {
    if (const std::optional<Number> number = scan_number(text); number && may_be_grouped(*number)) {
      throw CellError(std::format(
          "in a file with semicolons, the point in {} may group thousands; pass --decimal-mark , if it does, "
          "or --decimal-mark . if not",
          quote_value(text)));
    }
  }
  return text;
}

bool ValueReader::boolean(std::string_view text, const Type& type) {
  if (const std::optional<bool> value = scan_boolean(text)) return *value;
  const std::string word = format::to_lower(text);
  if (word == "t" || word == "yes" || word == "y" || word == "1") return true;
  if (word == "f" || word == "no" || word == "n" || word == "0") return false;
  refuse(text, type);
}

int64_t ValueReader::integer(std::string_view text, const Type& type) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    const Int128 wide = exact_decimal(text, type, kMostDecimalDigits, 0);
    if (wide < INT64_MIN || wide > INT64_MAX) refuse(text, type, kOutOfRange);
    value = static_cast<int64_t>(wide);
  }
  if (type.kind() == TypeKind::kInt && !std::in_range<int32_t>(value)) refuse(text, type, kOutOfRange);
  return value;
}

double ValueReader::floating(std::string_view text, const Type& type) {
  return type.kind() == TypeKind::kFloat ? parse_floating<float>(text, type)
                                         : parse_floating<double>(text, type);
}

Int128 ValueReader::decimal(std::string_view text, const Type& type) {
  return exact_decimal(text, type, type.precision(), type.scale());
}

int32_t ValueReader::date(std::string_view text, const Type& type) const {
  if (const std::optional<Moment> moment = scan_moment(text, spelling_.date_order)) {
    if (moment->nanos_of_day.value_or(0) != 0 || moment->offset_seconds.value_or(0) != 0) {
      refuse(text, type, "it has a time of day");
    }
    return static_cast<int32_t>(moment->days);
  }
  if (const std::optional<int64_t> days = format::parse_integer(text); days && habits_.counted_days) {
    if (!std::in_range<int32_t>(*days)) refuse(text, type, kOutOfRange);
    return static_cast<int32_t>(*days);
  }
  return static_cast<int32_t>(unusual_moment(text, type));
}

int64_t ValueReader::time(std::string_view text, const Type& type) const {
  if (const std::optional<int64_t> nanos = scan_time(text)) return from_nanos(*nanos, text, type);
  const std::optional<int64_t> count = format::parse_integer(text);
  if (!count) refuse(text, type);
  const int64_t micros = ticks(text, *count, type);
  if (micros < 0 || micros >= format::kMicrosPerDay) refuse(text, type, kOutOfRange);
  return micros;
}

int64_t ValueReader::timestamp(std::string_view text, const Type& type) const {
  if (const std::optional<Moment> moment = scan_moment(text, spelling_.date_order)) {
    if (moment->offset_seconds && !has_zone(type))
      refuse(text, type, "it has a time zone, and the column has none");
    const int64_t nanos_into_day =
        moment->nanos_of_day.value_or(0) - (moment->offset_seconds.value_or(0) * format::kNanosPerSecond);
    return from_nanos((Int128{moment->days} * kNanosPerDay) + nanos_into_day, text, type);
  }
  const std::optional<int64_t> count = format::parse_integer(text);
  return count ? ticks(text, *count, type) : unusual_moment(text, type);
}

Value ValueReader::other(std::string_view text, const Type& type) {
  try {
    return format::parse_value(text, type);
  } catch (const InvalidInputError&) {
    const bool is_bytes = type.kind() == TypeKind::kBinary || type.kind() == TypeKind::kFixed;
    if (is_bytes) refuse(text, type, "bytes are written in hexadecimal, two digits each");
    refuse(text, type);
  }
}

int64_t ValueReader::unusual_moment(std::string_view text, const Type& type) const {
  if (const std::optional<std::string> advice = date_advice(text, spelling_.date_order)) {
    throw CellError(std::format("{} {}", quote_value(text), *advice));
  }
  // What remains to be read is a year below 0 or above 9999.
  if (text.find('-', 1) < 4) refuse(text, type);
  return other(text, type).as_integer();
}

int64_t ValueReader::ticks(std::string_view text, int64_t count, const Type& type) const {
  if (!spelling_.nanos_per_tick)
    refuse(text, type, "if it is a count of time, give its unit with --time-unit");
  return from_nanos(Int128{count} * *spelling_.nanos_per_tick, text, type);
}

}  // namespace bergy::ingest
