// Tells from a cell's format whether its number is a date, a time or a padded code.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bergy::ingest {

/// What a cell's format says about its number. A sheet stores dates as counts of days.
struct NumberFormat {
  enum class Kind : uint8_t { kNumber, kDate, kDateTime, kTime, kDuration };

  Kind kind = Kind::kNumber;
  /// For `00000`, which is how postcodes keep their zeros: the number of digits.
  size_t padded_digits = 0;
};

NumberFormat builtin_number_format(int64_t id);
/// From a code such as `dd/mm/yyyy` or `#,##0.00 "days"`.
NumberFormat parse_number_format(std::string_view code);

struct SheetValue {
  std::string text;
  bool is_text = false;
  bool is_error = false;
};

/// A stored number as a number, as an ISO 8601 date or time, or as the text that its format makes of it.
SheetValue value_of_number(std::string_view stored, NumberFormat format, bool counts_from_1904);
/// An ISO 8601 time to the millisecond, which is all that a sheet keeps; further digits are binary noise.
std::string without_noise(const std::string& text);

}  // namespace bergy::ingest
