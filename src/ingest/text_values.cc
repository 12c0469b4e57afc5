#include "ingest/text_values.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "format/calendar.h"
#include "format/text.h"

namespace bergy::ingest {
namespace {

/// Takes pieces off the front of a text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool take_word(std::string_view word) {
    if (!format::equals_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view digits() {
    size_t count = 0;
    while (count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9') ++count;
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

 private:
  std::string_view rest_;
};

/// At most nine digits.
int value_of(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  return value;
}

std::optional<int> two_digits_below(std::string_view digits, int limit) {
  if (digits.size() != 2 || value_of(digits) >= limit) return std::nullopt;
  return value_of(digits);
}

std::optional<int64_t> take_nanos(Cursor& cursor) {
  constexpr size_t kNanoDigits = 9;
  if (!cursor.take('.')) return 0;
  const std::string_view digits = cursor.digits();
  if (digits.empty() || digits.size() > kNanoDigits) return std::nullopt;
  int64_t nanos = value_of(digits);
  for (size_t i = digits.size(); i < kNanoDigits; ++i) nanos *= 10;
  return nanos;
}

/// The hour of the day, given what follows the time.
std::optional<int> take_half_of_day(Cursor& cursor, int hour) {
  const bool is_morning = cursor.take_word(" am");
  if (!is_morning && !cursor.take_word(" pm")) return hour < 24 ? std::optional(hour) : std::nullopt;
  if (hour < 1 || hour > 12) return std::nullopt;
  return (hour % 12) + (is_morning ? 0 : 12);
}

std::optional<int64_t> take_time(Cursor& cursor) {
  const std::string_view hour_digits = cursor.digits();
  if (hour_digits.empty() || hour_digits.size() > 2 || !cursor.take(':')) return std::nullopt;
  const std::optional<int> minute = two_digits_below(cursor.digits(), 60);
  const bool has_seconds = cursor.take(':');
  const std::optional<int> second = has_seconds ? two_digits_below(cursor.digits(), 60) : 0;
  const std::optional<int64_t> nanos = has_seconds ? take_nanos(cursor) : 0;
  const std::optional<int> hour = take_half_of_day(cursor, value_of(hour_digits));
  if (!hour || !minute || !second || !nanos) return std::nullopt;
  return (((*hour * 3600) + (*minute * 60) + *second) * format::kNanosPerSecond) + *nanos;
}

std::optional<int64_t> take_offset(Cursor& cursor) {
  cursor.take(' ');
  if (cursor.take_word("z") || cursor.take_word("utc")) return 0;
  const bool is_west = cursor.take('-');
  if (!is_west && !cursor.take('+')) return std::nullopt;
  const std::string_view digits = cursor.digits();
  const std::optional<int> hours = two_digits_below(digits.substr(0, 2), 19);
  std::optional<int> minutes = 0;
  if (digits.size() > 2) {
    minutes = two_digits_below(digits.substr(2), 60);
  } else if (cursor.take(':')) {
    minutes = two_digits_below(cursor.digits(), 60);
  }
  if (!hours || !minutes) return std::nullopt;
  return ((*hours * 3600) + (*minutes * 60)) * (is_west ? -1 : 1);
}

/// Three numbers with the same separator between them.
struct DateParts {
  std::array<std::string_view, 3> numbers;
  char separator = '-';
};

std::optional<DateParts> take_date_parts(Cursor& cursor) {
  DateParts parts;
  parts.numbers[0] = cursor.digits();
  if (parts.numbers[0].empty() || cursor.at_end()) return std::nullopt;
  parts.separator = cursor.rest().front();
  if (parts.separator != '-' && parts.separator != '/' && parts.separator != '.') return std::nullopt;
  for (size_t i = 1; i < parts.numbers.size(); ++i) {
    if (!cursor.take(parts.separator)) return std::nullopt;
    parts.numbers[i] = cursor.digits();
    if (parts.numbers[i].empty()) return std::nullopt;
  }
  return parts;
}

std::optional<int64_t> days_of(std::string_view year, std::string_view month, std::string_view day) {
  if (year.size() != 4 || month.size() > 2 || day.size() > 2) return std::nullopt;
  const format::CivilDate date{value_of(year), value_of(month), value_of(day)};
  if (date.month < 1 || date.month > 12 || date.day < 1) return std::nullopt;
  const int64_t days = format::days_from_civil(date);
  if (date.day > 28 && format::civil_from_days(days) != date) return std::nullopt;
  return days;
}

std::optional<int64_t> take_date(Cursor& cursor, DateOrder order) {
  const std::optional<DateParts> parts = take_date_parts(cursor);
  if (!parts) return std::nullopt;
  const auto& [first, second, third] = parts->numbers;
  // Versions are written as 2024.1.2, but not with both numbers padded.
  if (first.size() == 4 && parts->separator == '.' && second.size() + third.size() != 4) return std::nullopt;
  if (first.size() == 4) return days_of(first, second, third);
  if (order == DateOrder::kDayFirst) return days_of(third, second, first);
  if (order == DateOrder::kMonthFirst) return days_of(third, first, second);
  return std::nullopt;
}

/// Without the zeros at either end.
std::string significant_digits(const Number& number) {
  std::string digits = std::string(number.whole).append(number.fraction);
  digits.erase(0, digits.find_first_not_of('0'));
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

}  // namespace

std::optional<Number> scan_number(std::string_view text) {
  Cursor cursor(text);
  Number number;
  number.is_negative = cursor.take('-');
  const bool has_plus = !number.is_negative && cursor.take('+');
  number.whole = cursor.digits();
  if (cursor.take('.')) {
    number.fraction = cursor.digits();
    if (number.fraction.empty()) return std::nullopt;
  } else if (number.whole.empty()) {
    return std::nullopt;
  }
  number.is_padded =
      (has_plus && number.fraction.empty()) || (number.whole.size() > 1 && number.whole[0] == '0');
  number.exponent = cursor.rest();
  if (cursor.take('e') || cursor.take('E')) {
    if (!cursor.take('-')) cursor.take('+');
    if (cursor.digits().empty()) return std::nullopt;
  }
  if (!cursor.at_end()) return std::nullopt;
  return number;
}

bool is_non_finite(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text == "NaN" || text == "nan" || text == "Infinity" || text == "Inf" || text == "inf";
}

bool survives_as_double(std::string_view text, const Number& number) {
  constexpr size_t kDigitsAlwaysKept = 15;
  if (number.exponent.empty() && number.whole.size() + number.fraction.size() <= kDigitsAlwaysKept)
    return true;
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;

  const std::string digits = significant_digits(number);
  std::array<char, 64> buffer{};
  const auto [end, error] = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                          std::chars_format::scientific, static_cast<int>(digits.size()) - 1);
  if (error != std::errc()) return false;
  const std::optional<Number> printed = scan_number({buffer.data(), end});
  return printed && significant_digits(*printed) == digits;
}

std::optional<std::string> to_plain_number(std::string_view text, char decimal_mark) {
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  Cursor cursor(text);
  std::string plain = cursor.take('-') ? "-" : "";
  const std::string_view first_group = cursor.digits();
  plain += first_group;
  while (cursor.take(group_mark) || cursor.take(' ') || cursor.take('\'') || cursor.take_word("\u00a0") ||
         cursor.take_word("\u202f")) {
    const std::string_view group = cursor.digits();
    if (first_group.empty() || first_group.size() > 3 || first_group[0] == '0' || group.size() != 3) {
      return std::nullopt;
    }
    plain += group;
  }
  if (cursor.take(decimal_mark)) plain += '.';
  plain += cursor.rest();
  if (!scan_number(plain)) return std::nullopt;
  return plain;
}

bool may_be_grouped(const Number& number) {
  return number.fraction.size() == 3 && number.exponent.empty() && !number.whole.empty() &&
         number.whole.size() <= 3 && number.whole[0] != '0';
}

std::optional<bool> scan_boolean(std::string_view text) {
  if (text.size() == 4 && format::equals_ignoring_case(text, "true")) return true;
  if (text.size() == 5 && format::equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

std::optional<Moment> scan_moment(std::string_view text, DateOrder order) {
  Cursor cursor(text);
  const std::optional<int64_t> days = take_date(cursor, order);
  if (!days) return std::nullopt;
  Moment moment{.days = *days};
  if (cursor.at_end()) return moment;

  if (!cursor.take('T') && !cursor.take(' ')) return std::nullopt;
  moment.nanos_of_day = take_time(cursor);
  if (!moment.nanos_of_day) return std::nullopt;
  if (cursor.at_end()) return moment;

  moment.offset_seconds = take_offset(cursor);
  if (!moment.offset_seconds || !cursor.at_end()) return std::nullopt;
  return moment;
}

std::optional<int64_t> scan_time(std::string_view text) {
  Cursor cursor(text);
  const std::optional<int64_t> nanos = take_time(cursor);
  return cursor.at_end() ? nanos : std::nullopt;
}

std::optional<std::string> date_advice(std::string_view text, DateOrder order) {
  const bool day_first = scan_moment(text, DateOrder::kDayFirst).has_value();
  const bool month_first = scan_moment(text, DateOrder::kMonthFirst).has_value();
  if (order == DateOrder::kUnknown && day_first && month_first) {
    return "may have the day or the month first; pass --date-order dmy or --date-order mdy";
  }
  if (order != DateOrder::kUnknown && (day_first || month_first)) {
    return "does not have the day and the month where --date-order says";
  }
  if (day_first) return "has the day first; pass --date-order dmy if all dates do";
  if (month_first) return "has the month first; pass --date-order mdy if all dates do";

  Cursor cursor(text);
  const std::optional<DateParts> parts = take_date_parts(cursor);
  if (!parts || !(cursor.at_end() || cursor.take(' '))) return std::nullopt;
  const auto& [first, second, third] = parts->numbers;
  const bool is_padded = first.size() == 2 && second.size() == 2;
  if (third.size() == 2 && (is_padded || parts->separator == '/') &&
      (days_of("2000", first, second) || days_of("2000", second, first))) {
    return "has a year of two digits, so its century is unknown; write dates as 2026-03-02";
  }
  return std::nullopt;
}

}  // namespace bergy::ingest
