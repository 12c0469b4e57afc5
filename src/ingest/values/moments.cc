#include "ingest/values/moments.h"

#include <array>
#include <chrono>
#include <cmath>

#include "format/calendar.h"
#include "ingest/values/cursor.h"

namespace bergy::ingest {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdayNames{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};
/// As in `1/2/26`.
constexpr size_t kShortestDate = 6;
constexpr int kAnyCentury = 2000;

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
  if (!cursor.take('.') && !cursor.take(',')) return 0;
  const std::string_view digits = cursor.digits();
  if (digits.empty() || digits.size() > kNanoDigits) return std::nullopt;
  int64_t nanos = value_of(digits);
  for (size_t i = digits.size(); i < kNanoDigits; ++i) nanos *= 10;
  return nanos;
}

/// The hour of the day, given what follows the time.
std::optional<int> take_half_of_day(Cursor& cursor, int hour) {
  Cursor ahead = cursor;
  ahead.take_space();
  const bool is_morning = ahead.take_word("am");
  if (!is_morning && !ahead.take_word("pm")) return hour < 24 ? std::optional(hour) : std::nullopt;
  cursor = ahead;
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
  if (cursor.take_word("z")) return 0;
  if ((cursor.take_word("utc") || cursor.take_word("gmt")) && cursor.at_end()) return 0;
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

std::optional<int64_t> days_of(std::string_view year, int month, std::string_view day,
                               std::optional<int> first_year) {
  const bool is_short = year.size() == 2 && first_year;
  if ((year.size() != 4 && !is_short) || day.size() > 2) return std::nullopt;
  format::CivilDate date{value_of(year), month, value_of(day)};
  if (is_short) date.year = *first_year + format::floor_mod<int64_t>(date.year - *first_year, 100);
  if (date.month < 1 || date.month > 12 || date.day < 1) return std::nullopt;
  const int64_t days = format::days_from_civil(date);
  if (date.day > 28 && format::civil_from_days(days) != date) return std::nullopt;
  return days;
}

std::optional<int64_t> numeric_date(const DateParts& parts, DateSpelling spelling) {
  const auto days = [&](std::string_view year, std::string_view month, std::string_view day) {
    return month.size() > 2 ? std::nullopt : days_of(year, value_of(month), day, spelling.first_year);
  };
  const auto& [first, second, third] = parts.numbers;
  // Versions are written as 2024.1.2, but not with both numbers padded.
  if (first.size() == 4 && parts.separator == '.' && second.size() + third.size() != 4) return std::nullopt;
  if (first.size() == 4 || spelling.order == DateOrder::kYearFirst) return days(first, second, third);
  if (spelling.order == DateOrder::kDayFirst) return days(third, second, first);
  if (spelling.order == DateOrder::kMonthFirst) return days(third, first, second);
  return std::nullopt;
}

/// The name's position from 1, or 0. It may be cut to three letters or more.
template <size_t kCount>
int take_name(Cursor& cursor, const std::array<std::string_view, kCount>& names) {
  Cursor ahead = cursor;
  const std::string_view word = ahead.letters();
  for (size_t i = 0; i < kCount && word.size() >= 3; ++i) {
    if ((word[0] | ' ') != names[i][0] ||
        !format::equals_ignoring_case(word, names[i].substr(0, word.size())))
      continue;
    cursor = ahead;
    return static_cast<int>(i) + 1;
  }
  return 0;
}

void skip_date_marks(Cursor& cursor) {
  cursor.take('.');
  cursor.take(',');
  if (!cursor.take('-') && !cursor.take('/')) cursor.take_space();
}

std::string_view take_date_number(Cursor& cursor) {
  const std::string_view digits = cursor.digits();
  for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
    if (!digits.empty() && cursor.take_word(suffix)) break;
  }
  return digits;
}

/// `4 Mar 2026`, `04-MAR-26`, `2026-Mar-04` or `Wednesday, March 4th, 2026`.
std::optional<int64_t> take_named_date(Cursor& cursor, DateSpelling spelling) {
  if (take_name(cursor, kWeekdayNames) != 0) skip_date_marks(cursor);
  std::string_view first = take_date_number(cursor);
  if (!first.empty()) skip_date_marks(cursor);
  const int month = take_name(cursor, kMonthNames);
  if (month == 0) return std::nullopt;
  skip_date_marks(cursor);
  if (first.empty()) {
    first = take_date_number(cursor);
    skip_date_marks(cursor);
  }
  const std::string_view last = cursor.digits();
  if (first.size() == 4 || (spelling.order == DateOrder::kYearFirst && last.size() != 4))
    return days_of(first, month, last, spelling.first_year);
  return days_of(last, month, first, spelling.first_year);
}

std::optional<int64_t> take_date(Cursor& cursor, DateSpelling spelling) {
  const Cursor start = cursor;
  if (const std::optional<DateParts> parts = take_date_parts(cursor)) return numeric_date(*parts, spelling);
  cursor = start;
  return take_named_date(cursor, spelling);
}

/// Whether the text starts as `pattern` does, where 0 is any digit.
constexpr bool starts_like(std::string_view text, std::string_view pattern) {
  if (text.size() < pattern.size()) return false;
  bool is_alike = true;
  for (size_t i = 0; i < pattern.size(); ++i)
    is_alike &= pattern[i] == '0' ? is_digit(text[i]) : text[i] == pattern[i];
  return is_alike;
}

/// `2026-03-02` and `2026-03-02 14:05:09`, without the cost of trying other spellings.
std::optional<Moment> usual_moment(std::string_view text) {
  constexpr std::string_view kDate = "0000-00-00";
  constexpr std::string_view kTime = "00:00:00";
  const bool has_time = text.size() == kDate.size() + 1 + kTime.size();
  if ((text.size() != kDate.size() && !has_time) || !starts_like(text, kDate)) return std::nullopt;
  const auto pair_at = [&](size_t at) { return ((text[at] - '0') * 10) + (text[at + 1] - '0'); };
  const std::chrono::year_month_day date(std::chrono::year((pair_at(0) * 100) + pair_at(2)),
                                         std::chrono::month(pair_at(5)), std::chrono::day(pair_at(8)));
  if (!date.ok()) return std::nullopt;
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  if (!has_time) return Moment{.days = days};

  if ((text[10] != ' ' && text[10] != 'T') || !starts_like(text.substr(11), kTime)) return std::nullopt;
  if (pair_at(11) > 23 || pair_at(14) > 59 || pair_at(17) > 59) return std::nullopt;
  return Moment{days, ((pair_at(11) * 3600) + (pair_at(14) * 60) + pair_at(17)) * format::kNanosPerSecond};
}

std::optional<Moment> any_moment(std::string_view text, DateSpelling spelling) {
  if (text.size() < kShortestDate) return std::nullopt;
  Cursor cursor(text);
  const std::optional<int64_t> days = take_date(cursor, spelling);
  if (!days) return std::nullopt;
  Moment moment{.days = *days};
  if (cursor.at_end()) return moment;

  if (!cursor.take('T') && !cursor.take(' ') && !cursor.take_word(", ")) return std::nullopt;
  cursor.take(' ');
  moment.nanos_of_day = take_time(cursor);
  if (!moment.nanos_of_day) return std::nullopt;
  if (cursor.at_end()) return moment;

  moment.offset_seconds = take_offset(cursor);
  if (!moment.offset_seconds || !cursor.at_end()) return std::nullopt;
  return moment;
}

/// For a date whose year has two digits.
std::optional<std::string> short_year_advice(std::string_view text, DateSpelling spelling) {
  const auto reads = [&](DateOrder order) { return scan_moment(text, {order, kAnyCentury}).has_value(); };
  const bool names_month = reads(DateOrder::kUnknown);
  Cursor cursor(text);
  if (const std::optional<DateParts> parts = take_date_parts(cursor)) {
    // Versions and sizes are written as 1.2.10 and 2-4-10.
    if (parts->separator != '/' && parts->numbers[0].size() + parts->numbers[1].size() != 4) return {};
  }
  if (!reads(DateOrder::kDayFirst) && !reads(DateOrder::kMonthFirst) && !reads(DateOrder::kYearFirst))
    return {};
  if (!names_month && spelling.order == DateOrder::kUnknown) {
    return "has a year of two digits; pass --date-order dmy, mdy or ymd, and the earliest year that it may "
           "mean, as in --years-from 1950";
  }
  if (spelling.first_year) return "does not have the day and the month where --date-order says";
  return "has a year of two digits; pass the earliest year that it may mean, as in --years-from 1950";
}

}  // namespace

std::optional<Moment> scan_moment(std::string_view text, DateSpelling spelling) {
  std::optional<Moment> moment = usual_moment(text);
  if (!moment) moment = any_moment(text, spelling);
  return moment;
}

bool may_be_date(std::string_view text) {
  if (text.size() < kShortestDate) return false;
  Cursor numeric(text);
  Cursor named(text);
  return take_date_parts(numeric) || take_named_date(named, {.first_year = kAnyCentury});
}

std::optional<int64_t> scan_time(std::string_view text) {
  Cursor cursor(text);
  const std::optional<int64_t> nanos = take_time(cursor);
  return cursor.at_end() ? nanos : std::nullopt;
}

std::optional<int64_t> scan_compact_date(std::string_view text) {
  if (text.size() != 8 || Cursor(text).digits() != text ||
      !(text.starts_with("19") || text.starts_with("20")))
    return std::nullopt;
  return days_of(text.substr(0, 4), value_of(text.substr(4, 2)), text.substr(6), std::nullopt);
}

std::optional<Moment> serial_moment(double serial, bool counts_from_1904) {
  constexpr int64_t kMillisPerDay = 86'400'000;
  constexpr int64_t kNanosPerMilli = 1'000'000;
  constexpr int64_t kFalseLeapDay = 60;
  if (!std::isfinite(serial) || std::abs(serial) > 1e7) return std::nullopt;
  const int64_t millis = std::llround(serial * kMillisPerDay);
  int64_t days = format::floor_div(millis, kMillisPerDay);
  if (!counts_from_1904 && days == kFalseLeapDay) return std::nullopt;
  if (!counts_from_1904 && days > 0 && days < kFalseLeapDay) ++days;
  days += format::days_from_civil(counts_from_1904 ? format::CivilDate{1904, 1, 1}
                                                   : format::CivilDate{1899, 12, 30});
  if (const int64_t year = format::civil_from_days(days).year; year < 1 || year > 9999) return std::nullopt;
  return Moment{.days = days, .nanos_of_day = format::floor_mod(millis, kMillisPerDay) * kNanosPerMilli};
}

std::optional<std::string> date_advice(std::string_view text, DateSpelling spelling) {
  if (!may_be_date(text)) return std::nullopt;
  const bool day_first = scan_moment(text, {DateOrder::kDayFirst}).has_value();
  const bool month_first = scan_moment(text, {DateOrder::kMonthFirst}).has_value();
  if (!day_first && !month_first) return short_year_advice(text, spelling);
  if (spelling.order != DateOrder::kUnknown)
    return "does not have the day and the month where --date-order says";
  if (!month_first) return "has the day first; pass --date-order dmy if all dates do";
  if (!day_first) return "has the month first; pass --date-order mdy if all dates do";
  return "may have the day or the month first; pass --date-order dmy or --date-order mdy";
}

}  // namespace bergy::ingest
