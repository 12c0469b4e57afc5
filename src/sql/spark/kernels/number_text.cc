#include "sql/spark/kernels/number_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::sql::spark {
namespace {

/// The shortest that reads back as the number, but as in Java with at least two digits.
template <typename Real>
std::string scientific_text(Real number) {
  std::array<char, 32> buffer{};
  const auto write = [&](auto... precision) {
    return std::string(
        buffer.data(),
        std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific, precision...).ptr);
  };
  const std::string shortest = write();
  return shortest[1] == '.' ? shortest : write(1);
}

bool is_all_digits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string real_text(double number, bool is_float) {
  if (std::isnan(number)) return "NaN";
  if (std::signbit(number)) return "-" + real_text(-number, is_float);
  if (std::isinf(number)) return "Infinity";
  const std::string text = is_float ? scientific_text(static_cast<float>(number)) : scientific_text(number);
  const size_t mark = text.find('e');
  const int exponent = std::stoi(text.substr(mark + 1));
  if (exponent < -3 || exponent >= 7) return formatted("{}E{}", text.substr(0, mark), exponent);
  std::string digits = text.front() + text.substr(2, mark - 2);
  if (digits.ends_with('0')) digits.pop_back();
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  digits.resize(std::max<size_t>(digits.size(), exponent + 2), '0');
  return digits.insert(exponent + 1, ".");
}

std::string decimal_text(Int128 unscaled, int scale) {
  std::string text;
  for (Int128 rest = unscaled; rest != 0 || std::ssize(text) <= scale; rest /= 10)
    text += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  if (scale > 0) text.insert(scale, ".");
  if (unscaled < 0) text += '-';
  return {text.rbegin(), text.rend()};
}

std::string big_decimal_text(Int128 unscaled, int scale) {
  const int after_first = static_cast<int>(decimal_text(unscaled, 0).size()) - (unscaled < 0 ? 2 : 1);
  if (after_first - scale >= -6) return decimal_text(unscaled, scale);
  return formatted("{}E{}", decimal_text(unscaled, after_first), after_first - scale);
}

std::string_view trim_controls(std::string_view text) {
  const auto is_control = [](char c) { return static_cast<uint8_t>(c) <= ' '; };
  while (!text.empty() && is_control(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_control(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<double> parse_real(std::string_view text, bool is_float) {
  text = trim_controls(text);
  const std::string lower = to_lower(text);
  if (lower == "nan" || text == "+NaN" || text == "-NaN") return NAN;
  const bool is_negative = text.starts_with('-');
  const std::string_view word = std::string_view(lower).substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (word == "inf" || word == "infinity") return is_negative ? -INFINITY : INFINITY;
  if (word.starts_with("0x") && word.find('p') != std::string_view::npos)
    throw_unsupported("a double in hexadecimal");
  if (word.ends_with('d') || word.ends_with('f')) text.remove_suffix(1);
  const auto digits = DecimalDigits::parse(text);
  return digits ? std::optional(digits->real(is_float)) : std::nullopt;
}

std::optional<DecimalDigits> DecimalDigits::parse(std::string_view text) {
  DecimalDigits number{.is_negative = text.starts_with('-')};
  if (number.is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view power = text.substr(mark + 1);
    const std::string_view magnitude = power.substr(power.starts_with('-') || power.starts_with('+') ? 1 : 0);
    if (magnitude.empty() || !is_all_digits(magnitude)) return std::nullopt;
    number.exponent = std::min<int64_t>(parse_integer(magnitude).value_or(INT32_MAX), INT32_MAX);
    if (power.starts_with('-')) number.exponent = -number.exponent;
    text = text.substr(0, mark);
  }
  const size_t point = text.find('.');
  number.digits = text.substr(0, point);
  if (point != std::string_view::npos) {
    number.digits += text.substr(point + 1);
    number.exponent -= static_cast<int64_t>(text.size() - point - 1);
  }
  if (number.digits.empty() || !is_all_digits(number.digits)) return std::nullopt;
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

void DecimalDigits::round(int64_t places, bool to_even) {
  const int64_t dropped = -places - exponent;
  if (dropped <= 0) return;
  exponent = -places;
  if (dropped > std::ssize(digits)) return digits.clear();
  const size_t kept = digits.size() - dropped;
  const bool is_half = digits[kept] == '5' && digits.find_first_not_of('0', kept + 1) == std::string::npos;
  const bool goes_up =
      to_even && is_half ? kept > 0 && (digits[kept - 1] - '0') % 2 == 1 : digits[kept] >= '5';
  digits.resize(kept);
  if (!goes_up) return;
  size_t i = kept;
  for (; i > 0 && digits[i - 1] == '9'; --i) digits[i - 1] = '0';
  if (i == 0) {
    digits.insert(0, "1");
  } else {
    ++digits[i - 1];
  }
}

std::optional<Int128> DecimalDigits::unscaled(int scale) const {
  DecimalDigits rounded = *this;
  rounded.round(scale);
  if (rounded.digits.empty()) return 0;
  const int64_t zeros = rounded.exponent + scale;
  if (std::ssize(rounded.digits) + zeros > 38) return std::nullopt;
  Int128 number = 0;
  for (const char digit : rounded.digits) number = (number * 10) + (digit - '0');
  return number * power_of_ten(static_cast<int>(zeros)) * (is_negative ? -1 : 1);
}

double DecimalDigits::real(bool is_float) const {
  const std::string text = formatted("0{}e{}", digits, exponent);
  const auto read = [&]<typename Real>(Real number) -> double {
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()) return number;
    return std::ssize(digits) + exponent > 0 ? INFINITY : 0;
  };
  const double magnitude = is_float ? read(0.0F) : read(0.0);
  return is_negative ? -magnitude : magnitude;
}

}  // namespace bergy::sql::spark
