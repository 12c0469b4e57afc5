// Spark's casts between single values, in ANSI mode. The second argument is the session's zone.
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <cmath>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/number_text.h"
#include "sql/spark/kernels/value_text.h"

namespace bergy::sql::spark {
namespace {

void set_decimal(KernelRow& row, const DecimalDigits& number) {
  const auto unscaled = number.unscaled(scale_of(row.result_type()));
  unscaled ? row.set_integer(*unscaled) : row.fail_overflow();
}

std::optional<bool> parse_boolean(const std::string& word) {
  if (word == "t" || word == "true" || word == "y" || word == "yes" || word == "1") return true;
  if (word == "f" || word == "false" || word == "n" || word == "no" || word == "0") return false;
  return std::nullopt;
}

bool has_digit_of_other_script(std::string_view text) {
  const auto units = icu::UnicodeString::fromUTF8(text);
  return std::any_of(units.getBuffer(), units.getBuffer() + units.length(),
                     [](char16_t unit) { return unit > '9' && u_isdigit(unit) != 0; });
}

void cast_text(KernelRow& row) {
  const LogicalType& type = row.result_type();
  const std::string_view text = trim_controls(row.text(0));
  if (type.IsIntegral()) {
    const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
    if (const auto number = parse_integer(text.substr(has_plus ? 1 : 0))) return row.set_integer(*number);
  } else if (type.IsFloating()) {
    if (const auto number = parse_real(text, type.id() == LogicalTypeId::FLOAT)) return row.set_real(*number);
  } else if (type.id() == LogicalTypeId::DECIMAL) {
    if (const auto number = DecimalDigits::parse(text)) return set_decimal(row, *number);
    if (has_digit_of_other_script(text)) throw_unsupported("a decimal in digits other than 0 to 9");
  } else if (type.id() == LogicalTypeId::BOOLEAN) {
    if (const auto truth = parse_boolean(to_lower(text))) return row.set_integer(*truth ? 1 : 0);
  } else if (type.id() == LogicalTypeId::DATE) {
    if (const auto days = parse_date(text)) return row.set_integer(*days);
  } else if (const auto time = parse_timestamp(text)) {
    if (type.id() == LogicalTypeId::TIMESTAMP) return row.set_integer(time->local);
    return row.set_integer((time->zone ? *time->zone : row.prepared<Zone>(1)).to_instant(time->local));
  }
  row.fail(formatted("'{}' cannot be cast to {}; try_cast gives NULL instead", utf8_prefix(row.text(0), 100),
                     type.ToString()));
}

void cast_real(KernelRow& row) {
  const LogicalType& type = row.result_type();
  double number = row.real(0);
  if (type.IsFloating()) return row.set_real(number);
  if (type.id() == LogicalTypeId::DECIMAL)
    return std::isfinite(number) ? set_decimal(row, DecimalDigits::of(number)) : row.set_null();
  if (type.id() == LogicalTypeId::TIMESTAMP_TZ) number *= kMicrosPerSecond;
  if (!(std::abs(number) <= 0x1p63)) return row.fail_overflow();
  row.set_integer(std::min<Int128>(static_cast<Int128>(number), INT64_MAX));
}

/// From an integer or a decimal, or a timestamp as its seconds.
void cast_exact_number(KernelRow& row) {
  const LogicalType& type = row.result_type();
  const bool is_time = row.type(0).id() == LogicalTypeId::TIMESTAMP_TZ;
  const Int128 number = row.unscaled(0);
  const int scale = is_time ? 6 : scale_of(row.type(0));
  if (is_time && !type.IsIntegral()) {
    const double seconds = static_cast<double>(number) / kMicrosPerSecond;
    return type.IsFloating() ? row.set_real(seconds) : set_decimal(row, DecimalDigits::of(seconds));
  }
  if (type.IsFloating())
    return row.set_real(DecimalDigits::of(number, scale).real(type.id() == LogicalTypeId::FLOAT));
  if (type.IsIntegral())
    return row.set_integer(is_time ? floor_div(number, power_of_ten(scale)) : number / power_of_ten(scale));
  const bool rounds = type.id() == LogicalTypeId::DECIMAL;
  const int shift = (rounds ? scale_of(type) : 6) - scale;
  const Int128 unit = power_of_ten(std::abs(shift));
  if (const Int128 seconds = number / power_of_ten(scale);
      !rounds && std::max(seconds, -seconds) >= INT64_MAX / kMicrosPerSecond)
    throw_unsupported("a timestamp so far from 1970");
  if (shift < 0) return row.set_integer((number / unit) + (rounds ? number % unit / (unit / 2) : 0));
  Int128 result = 0;
  __builtin_mul_overflow(number, unit, &result) ? row.fail_overflow() : row.set_integer(result);
}

void cast_value(KernelRow& row) {
  if (row.result_type().id() == LogicalTypeId::VARCHAR)
    return row.set_text(value_text(row.value(0), row.prepared<Zone>(1)));
  if (row.type(0).id() == LogicalTypeId::VARCHAR) return cast_text(row);
  row.type(0).IsFloating() ? cast_real(row) : cast_exact_number(row);
}

/// Such as `INTERVAL '1 02' DAY TO HOUR`. The other arguments are its first and last field, from 0 for years
/// to 5 for seconds.
void interval_text(KernelRow& row) {
  constexpr std::array<std::string_view, 6> kNames = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};
  constexpr std::array<int64_t, 6> kUnits = {
      12, 1, kMicrosPerDay, kMicrosPerHour, 60 * kMicrosPerSecond, kMicrosPerSecond};
  constexpr std::string_view kSeparators = " -  ::";
  const int64_t first = row.integer(1);
  const int64_t last = row.integer(2);
  Int128 rest = row.interval(0).months + micros_of(row.interval(0));
  std::string text = rest < 0 ? "-" : "";
  if (rest < 0) rest = -rest;
  for (int64_t field = first; field <= last; ++field) {
    if (field > first) text += kSeparators.at(field);
    text += formatted("{:0{}}", static_cast<int64_t>(rest / kUnits.at(field)), field > 2 ? 2 : 1);
    rest %= kUnits.at(field);
  }
  if (last == 5 && rest != 0) {
    text += formatted(".{:06}", static_cast<int64_t>(rest));
    text.erase(text.find_last_not_of('0') + 1);
  }
  row.set_text(formatted("INTERVAL '{}' {}{}{}", text, kNames.at(first), last > first ? " TO " : "",
                         last > first ? kNames.at(last) : ""));
}

/// Hands on the result of `x IN (subquery)`, unless it is NULL.
void known_membership(KernelRow& row) {
  if (row.is_null(0)) throw_unsupported("IN (subquery) as a value, where a NULL leaves it unknown,");
  row.set_integer(row.integer(0));
}

constexpr auto kCastKernels = std::to_array<Kernel>(
    {{"cast", cast_value}, {"interval_text", interval_text}, {"known_membership", known_membership, true}});

}  // namespace

std::span<const Kernel> cast_kernels() { return kCastKernels; }

}  // namespace bergy::sql::spark
