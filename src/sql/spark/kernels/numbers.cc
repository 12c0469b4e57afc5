// Arithmetic that fails as in Spark's ANSI mode, rounding, and the statistics of a list.
#include <arrow/util/basic_decimal.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "base/formatted.h"
#include "sql/spark/kernels/number_text.h"

namespace bergy::sql::spark {
namespace {

using Int256 = arrow::BasicDecimal256;

Int256 to_int256(Int128 number) {
  return Int256(arrow::BasicDecimal128(static_cast<int64_t>(number >> 64), static_cast<uint64_t>(number)));
}

Int256 operand_at_scale(const KernelRow& row, size_t i, int scale) {
  return to_int256(row.unscaled(i)).IncreaseScaleBy(scale - scale_of(row.type(i)));
}

/// Rounds an exact result to the scale of the result's type.
void set_rounded(KernelRow& row, Int256 number, int scale) {
  const int wanted = scale_of(row.result_type());
  number =
      scale > wanted ? number.ReduceScaleBy(scale - wanted, true) : number.IncreaseScaleBy(wanted - scale);
  if (!number.FitsInPrecision(38)) return row.fail_overflow();
  const auto words = number.little_endian_array();
  row.set_integer(static_cast<Int128>((static_cast<unsigned __int128>(words[1]) << 64) | words[0]));
}

int common_scale(const KernelRow& row) { return std::max(scale_of(row.type(0)), scale_of(row.type(1))); }

template <int kSign>
void add_exact(KernelRow& row) {
  const int scale = common_scale(row);
  const Int256 right = operand_at_scale(row, 1, scale);
  set_rounded(row, operand_at_scale(row, 0, scale) + (kSign < 0 ? -right : right), scale);
}

void multiply_exact(KernelRow& row) {
  set_rounded(row, to_int256(row.unscaled(0)) * to_int256(row.unscaled(1)),
              scale_of(row.type(0)) + scale_of(row.type(1)));
}

bool divides_by_zero(KernelRow& row) {
  const bool is_zero = row.type(1).IsFloating() ? row.real(1) == 0 : row.unscaled(1) == 0;
  if (is_zero) row.fail("division by zero; try_divide and try_mod give NULL instead");
  return is_zero;
}

void divide_numbers(KernelRow& row) {
  if (divides_by_zero(row)) return;
  if (row.type(0).IsFloating()) return row.set_real(row.real(0) / row.real(1));
  const int scale = scale_of(row.result_type());
  const int shift = scale - scale_of(row.type(0)) + scale_of(row.type(1));
  Int256 dividend = Int256::Abs(to_int256(row.unscaled(0)));
  Int256 divisor = Int256::Abs(to_int256(row.unscaled(1)));
  // A dividend of more than 76 digits has a quotient of more than 38.
  if (shift > 38 && dividend >= Int256::GetScaleMultiplier(76 - shift)) return row.fail_overflow();
  Int256& shifted = shift >= 0 ? dividend : divisor;
  shifted = shifted.IncreaseScaleBy(std::abs(shift));
  Int256 quotient;
  Int256 rest;
  dividend.Divide(divisor, &quotient, &rest);
  if (rest + rest >= divisor) quotient += 1;
  set_rounded(row, (row.unscaled(0) < 0) != (row.unscaled(1) < 0) ? -quotient : quotient, scale);
}

void divide_integrally(KernelRow& row) {
  if (divides_by_zero(row)) return;
  if (row.type(0).IsIntegral()) return row.set_integer(row.unscaled(0) / row.unscaled(1));
  const int scale = common_scale(row);
  const Int256 quotient = operand_at_scale(row, 0, scale) / operand_at_scale(row, 1, scale);
  // Spark keeps the low bits of a longer one.
  if (!quotient.FitsInPrecision(38)) return row.fail_overflow();
  row.set_integer(static_cast<int64_t>(quotient.little_endian_array()[0]));
}

template <bool kIsPositive>
void take_remainder(KernelRow& row) {
  if (divides_by_zero(row)) return;
  if (row.type(0).IsFloating()) {
    const double rest = std::fmod(row.real(0), row.real(1));
    const double sum = row.type(0).id() == LogicalTypeId::FLOAT ? static_cast<float>(rest + row.real(1))
                                                                : rest + row.real(1);
    return row.set_real(kIsPositive && rest < 0 ? std::fmod(sum, row.real(1)) : rest);
  }
  if (row.type(0).IsIntegral()) {
    const Int128 rest = row.unscaled(0) % row.unscaled(1);
    if (!kIsPositive || rest >= 0) return row.set_integer(rest);
    // Java's sum wraps round.
    const auto sum = static_cast<int64_t>(rest + row.unscaled(1));
    const bool is_int = row.type(0).id() == LogicalTypeId::INTEGER;
    return row.set_integer((is_int ? static_cast<int32_t>(sum) : sum) % row.unscaled(1));
  }
  const int scale = common_scale(row);
  const Int256 divisor = operand_at_scale(row, 1, scale);
  Int256 quotient;
  Int256 rest;
  operand_at_scale(row, 0, scale).Divide(divisor, &quotient, &rest);
  if (kIsPositive && rest.IsNegative()) (rest + divisor).Divide(divisor, &quotient, &rest);
  set_rounded(row, rest, scale);
}

void set_digits(KernelRow& row, const DecimalDigits& number) {
  const auto unscaled = number.unscaled(scale_of(row.result_type()));
  unscaled ? row.set_integer(*unscaled) : row.fail_overflow();
}

template <bool kToEven>
void round_number(KernelRow& row) {
  const bool is_real = row.type(0).IsFloating();
  if (is_real && !std::isfinite(row.real(0))) return row.set_real(row.real(0));
  auto number =
      is_real ? DecimalDigits::of(row.real(0)) : DecimalDigits::of(row.unscaled(0), scale_of(row.type(0)));
  number.round(row.integer(1), kToEven);
  if (!is_real) return set_digits(row, number);
  row.set_real(number.digits.empty() ? 0 : number.real(row.type(0).id() == LogicalTypeId::FLOAT));
}

/// Spark keeps only 34 digits of a decimal whose sign it changes.
void negate_decimal(KernelRow& row) {
  constexpr int kKeptDigits = 34;
  if (std::max(row.unscaled(0), -row.unscaled(0)) < power_of_ten(kKeptDigits))
    return row.set_integer(-row.unscaled(0));
  auto number = DecimalDigits::of(-row.unscaled(0), scale_of(row.type(0)));
  number.round(kKeptDigits - std::ssize(number.digits) - number.exponent, true);
  set_digits(row, number);
}

/// Java's cast, which stops at the ends of the range.
int64_t saturated(double number) {
  if (std::isnan(number)) return 0;
  return number >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::max(number, -0x1p63));
}

template <int kDirection>
void round_toward(KernelRow& row) {
  if (row.type(0).IsFloating())
    return row.set_integer(saturated(kDirection > 0 ? std::ceil(row.real(0)) : std::floor(row.real(0))));
  const int scale = scale_of(row.type(0));
  const int64_t places = std::min<int64_t>(row.size() > 1 ? row.integer(1) : 0, scale);
  if (scale - places > 38) throw_unsupported("rounding by more than 38 places");
  const Int128 unit = power_of_ten(static_cast<int>(scale - places));
  const Int128 units =
      (row.unscaled(0) / unit) + ((row.unscaled(0) % unit) * kDirection > 0 ? kDirection : 0);
  set_digits(row, DecimalDigits::parse(formatted("{}e{}", decimal_text(units, 0), -places)).value());
}

/// Spark's optimiser averages short decimals as doubles, and the rounding can show it.
void average_decimals(KernelRow& row) {
  if (duckdb::DecimalType::GetWidth(row.result_type()) > 15) return divide_numbers(row);
  const double mean = static_cast<double>(row.unscaled(0)) / static_cast<double>(row.integer(1));
  set_digits(row, DecimalDigits::of(mean / static_cast<double>(power_of_ten(scale_of(row.type(0))))));
}

void format_number(KernelRow& row) {
  const int64_t places = row.integer(1);
  if (places < 0) return row.set_null();
  const bool is_real = row.type(0).IsFloating();
  if (places > 38 || (is_real && !(std::abs(row.real(0)) < 1e15)))
    throw_unsupported("format_number of such a number");
  auto number =
      is_real ? DecimalDigits::of(row.real(0)) : DecimalDigits::of(row.unscaled(0), scale_of(row.type(0)));
  // Java settles a tie by the double's exact value.
  if (is_real && number.exponent < -places)
    number = DecimalDigits::parse(formatted("{:.{}f}", row.real(0), places)).value();
  number.round(places, true);
  std::string text = number.digits + std::string(number.exponent + places, '0');
  if (std::ssize(text) <= places) text.insert(0, places + 1 - text.size(), '0');
  int64_t point = std::ssize(text) - places;
  if (places > 0) text.insert(point, ".");
  while ((point -= 3) > 0) text.insert(point, ",");
  row.set_text(number.is_negative ? "-" + text : text);
}

void convert_base(KernelRow& row) {
  const int64_t from = row.integer(1);
  const int64_t to = std::abs(row.integer(2));
  std::string_view text = row.text(0);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  if (from < 2 || from > 36 || to < 2 || to > 36 || text.empty()) return row.set_null();
  bool is_negative = text.starts_with('-');
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  uint64_t number = 0;
  for (const char c : text.substr(is_negative ? 1 : 0)) {
    const size_t digit =
        kDigits.substr(0, from).find(c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c);
    if (digit == std::string_view::npos) break;
    if (__builtin_mul_overflow(number, from, &number) || __builtin_add_overflow(number, digit, &number))
      return row.fail("overflow in conv");
  }
  const bool is_signed = row.integer(2) < 0;
  if (is_negative && !is_signed) number = number > INT64_MAX ? UINT64_MAX : -number;
  if (is_signed && number > INT64_MAX) {
    number = -number;
    is_negative = true;
  }
  std::string digits;
  for (; number != 0 || digits.empty(); number /= to) digits.insert(0, 1, kDigits[number % to]);
  row.set_text(is_negative && is_signed ? "-" + digits : digits);
}

void width_bucket(KernelRow& row) {
  const double value = row.real(0);
  const double first = row.real(1);
  const double last = row.real(2);
  const int64_t count = row.integer(3);
  if (count <= 0 || count == INT64_MAX || std::isnan(value) || first == last || !std::isfinite(first) ||
      !std::isfinite(last))
    return row.set_null();
  if (first < last ? value < first : value > first) return row.set_integer(0);
  if (first < last ? value >= last : value <= last) return row.set_integer(count + 1);
  row.set_integer(
      Int128{saturated(static_cast<double>(count) * std::abs(value - first) / std::abs(last - first))} + 1);
}

enum class Shift : uint8_t { kLeft, kRight, kRightUnsigned };

template <Shift kShift>
void shift_bits(KernelRow& row) {
  const auto shifted = [&]<typename Signed>(Signed number) {
    const int64_t count = row.integer(1) & static_cast<int64_t>((sizeof number * 8) - 1);
    const auto bits = static_cast<std::make_unsigned_t<Signed>>(number);
    return kShift == Shift::kRight
               ? number >> count
               : static_cast<Signed>(kShift == Shift::kLeft ? bits << count : bits >> count);
  };
  const bool is_long = row.type(0).id() == LogicalTypeId::BIGINT;
  row.set_integer(is_long ? shifted(row.integer(0)) : shifted(static_cast<int32_t>(row.integer(0))));
}

/// Skewness for 3, and excess kurtosis for 4, of the population. The steps are Spark's, so as to round alike.
template <int kOrder>
void standard_moment(KernelRow& row) {
  const Datum list = row.value(0);
  double count = 0;
  double mean = 0;
  double second = 0;
  double third = 0;
  double fourth = 0;
  for (const Datum& value : duckdb::ListValue::GetChildren(list)) {
    const double delta = value.GetValue<double>() - mean;
    const double step = delta / ++count;
    mean += step;
    second += delta * (delta - step);
    third = third - (3 * step * second) + (delta * ((delta * delta) - (step * step)));
    fourth = fourth - (4 * step * third) - (6 * step * step * second) +
             (delta * ((delta * delta * delta) - (step * step * step)));
  }
  if (second == 0) return row.set_null();
  row.set_real(kOrder == 3 ? std::sqrt(count) * third / std::sqrt(second * second * second)
                           : (count * fourth / (second * second)) - 3);
}

/// The function's value, or NULL where its argument is not above `floor`.
void set_above(KernelRow& row, double floor, double result) {
  row.real(0) <= floor ? row.set_null() : row.set_real(result);
}

double java_pow(double base, double power) {
  return std::abs(base) == 1 && !std::isfinite(power) ? NAN : std::pow(base, power);
}

constexpr auto kNumberKernels = std::to_array<Kernel>({
    {"add", add_exact<1>},
    {"subtract", add_exact<-1>},
    {"multiply", multiply_exact},
    {"divide", divide_numbers},
    {"div", divide_integrally},
    {"mod", take_remainder<false>},
    {"pmod", take_remainder<true>},
    {"negate", negate_decimal},
    {"abs",
     [](KernelRow& row) { row.unscaled(0) < 0 ? negate_decimal(row) : row.set_integer(row.unscaled(0)); }},
    {"round", round_number<false>},
    {"bround", round_number<true>},
    {"ceil", round_toward<1>},
    {"floor", round_toward<-1>},
    {"average", average_decimals},
    {"format_number", format_number},
    {"conv", convert_base},
    {"width_bucket", width_bucket},
    {"shiftleft", shift_bits<Shift::kLeft>},
    {"shiftright", shift_bits<Shift::kRight>},
    {"shiftrightunsigned", shift_bits<Shift::kRightUnsigned>},
    {"skewness", standard_moment<3>},
    {"kurtosis", standard_moment<4>},
    {"bit_count",
     [](KernelRow& row) { row.set_integer(std::popcount(static_cast<uint64_t>(row.integer(0)))); }},
    {"bit_get",
     [](KernelRow& row) {
       if (row.integer(1) < 0 ||
           row.integer(1) >= static_cast<int64_t>(8 * duckdb::GetTypeIdSize(row.type(0).InternalType())))
         return row.fail(formatted("there is no bit {}", row.integer(1)));
       row.set_integer((row.integer(0) >> row.integer(1)) & 1);
     }},
    {"bin", [](KernelRow& row) { row.set_text(formatted("{:b}", static_cast<uint64_t>(row.integer(0)))); }},
    {"hex", [](KernelRow& row) { row.set_text(formatted("{:X}", static_cast<uint64_t>(row.integer(0)))); }},
    {"signum",
     [](KernelRow& row) {
       row.set_real(std::abs(row.real(0)) > 0 ? std::copysign(1, row.real(0)) : row.real(0));
     }},
    {"ln", [](KernelRow& row) { set_above(row, 0, std::log(row.real(0))); }},
    {"log10", [](KernelRow& row) { set_above(row, 0, std::log10(row.real(0))); }},
    {"log2", [](KernelRow& row) { set_above(row, 0, std::log(row.real(0)) / std::numbers::ln2); }},
    {"log1p", [](KernelRow& row) { set_above(row, -1, std::log1p(row.real(0))); }},
    {"pow", [](KernelRow& row) { row.set_real(java_pow(row.real(0), row.real(1))); }},
    {"sqrt", [](KernelRow& row) { row.set_real(std::sqrt(row.real(0))); }},
    {"expm1", [](KernelRow& row) { row.set_real(std::expm1(row.real(0))); }},
    {"rint", [](KernelRow& row) { row.set_real(std::nearbyint(row.real(0))); }},
    {"hypot", [](KernelRow& row) { row.set_real(std::hypot(row.real(0), row.real(1))); }},
    {"sin", [](KernelRow& row) { row.set_real(std::sin(row.real(0))); }},
    {"cos", [](KernelRow& row) { row.set_real(std::cos(row.real(0))); }},
    {"tan", [](KernelRow& row) { row.set_real(std::tan(row.real(0))); }},
    {"cot", [](KernelRow& row) { row.set_real(1 / std::tan(row.real(0))); }},
    {"sec", [](KernelRow& row) { row.set_real(1 / std::cos(row.real(0))); }},
    {"csc", [](KernelRow& row) { row.set_real(1 / std::sin(row.real(0))); }},
    {"asin", [](KernelRow& row) { row.set_real(std::asin(row.real(0))); }},
    {"acos", [](KernelRow& row) { row.set_real(std::acos(row.real(0))); }},
    {"atan2", [](KernelRow& row) { row.set_real(std::atan2(row.real(0) + 0.0, row.real(1) + 0.0)); }},
    {"asinh", [](KernelRow& row) { row.set_real(std::asinh(row.real(0))); }},
    {"acosh", [](KernelRow& row) { row.set_real(std::acosh(row.real(0))); }},
    {"atanh", [](KernelRow& row) { row.set_real((std::log1p(row.real(0)) - std::log1p(-row.real(0))) / 2); }},
});

}  // namespace

std::span<const Kernel> number_kernels() { return kNumberKernels; }

}  // namespace bergy::sql::spark
