// Numbers as Java writes and reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/spark/kernels/kernel.h"

namespace bergy::sql::spark {

/// `1.0`, `1.0E10` or `NaN`.
std::string real_text(double number, bool is_float);
std::string decimal_text(Int128 unscaled, int scale);
/// As `BigDecimal.toString`, which gives very small numbers an exponent.
std::string big_decimal_text(Int128 unscaled, int scale);

/// Without the spaces and control characters at its ends.
std::string_view trim_controls(std::string_view text);
std::optional<double> parse_real(std::string_view text, bool is_float);

/// A number of any length: `digits` times ten to the `exponent`.
struct DecimalDigits {
  bool is_negative = false;
  /// With no leading zero, and so empty for 0.
  std::string digits;
  int64_t exponent = 0;

  static std::optional<DecimalDigits> parse(std::string_view text);
  /// By its shortest text. It must be finite.
  static DecimalDigits of(double number) { return parse(real_text(number, false)).value(); }
  static DecimalDigits of(Int128 unscaled, int scale) { return parse(decimal_text(unscaled, scale)).value(); }

  /// Rounds to so many places after the point. A half goes away from zero, or else to the even digit.
  void round(int64_t places, bool to_even = false);
  /// Rounded; nothing if that has more than 38 digits.
  std::optional<Int128> unscaled(int scale) const;
  double real(bool is_float) const;
};

}  // namespace bergy::sql::spark
