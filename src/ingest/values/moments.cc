#include "ingest/values/moments.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cursor.h"
#include "base/time/calendar.h"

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
/// Days pass through several functions, and as an optional they take twice as long to read.
constexpr int64_t kNoDate = INT64_MIN;

/// At most nine digits.
int value_of(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  return value;
}

/// A time with a colon. To those of SQL, this adds `2:05 PM` and `14:05 GMT+01`.
std::optional<WrittenTime> scan_clock(std::string_view text) {
  constexpr int64_t kNanosPerHour = kMicrosPerHour * kNanosPerMicro;
  const size_t colon = text.substr(0, 3).find(':');
  if (colon == std::string_view::npos || colon + 2 >= text.size() || !is_digit(text[colon + 2])) return {};
  if (const std::optional<WrittenTime> time = read_time_of_day(text)) return time;

  const std::string digits(text.substr(0, text.find_first_not_of("0123456789:.,")));
  Cursor cursor(text.substr(digits.size()));
  cursor.take_space();
  const bool is_morning = cursor.take_word("am");
  const bool is_afternoon = !is_morning && cursor.take_word("pm");
  cursor.take_space();
  const bool is_utc = (cursor.take_word("utc") || cursor.take_word("gmt")) && cursor.at_end();
  std::optional<WrittenTime> time = read_time_of_day(digits + (is_utc ? "Z" : std::string(cursor.rest())));
  if (!time || (!is_morning && !is_afternoon)) return time;
  const int64_t hour = time->nanos_of_day / kNanosPerHour;
  time->nanos_of_day += ((hour % 12) + (is_afternoon ? 12 : 0) - hour) * kNanosPerHour;
  return hour >= 1 && hour <= 12 ? time : std::nullopt;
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

int64_t days_of(std::string_view year, int month, std::string_view day, std::optional<int> first_year) {
  const bool is_short = year.size() == 2 && first_year;
  if ((year.size() != 4 && !is_short) || day.size() > 2) return kNoDate;
  CivilDate date{value_of(year), month, value_of(day)};
  if (is_short) date.year = *first_year + floor_mod<int64_t>(date.year - *first_year, 100);
  if (date.month < 1 || date.month > 12 || date.day < 1) return kNoDate;
  const int64_t days = days_from_civil(date);
  if (date.day > 28 && civil_from_days(days) != date) return kNoDate;
  return days;
}

int64_t numeric_date(const DateParts& parts, const Spelling& spelling) {
  const auto days = [&](std::string_view year, std::string_view month, std::string_view day) {
    return month.size() > 2 ? kNoDate : days_of(year, value_of(month), day, spelling.first_year);
  };
  const auto& [first, second, third] = parts.numbers;
  // Versions are written as 2024.1.2, but not with both numbers padded.
  if (first.size() == 4 && parts.separator == '.' && second.size() + third.size() != 4) return kNoDate;
  if (first.size() == 4 || spelling.date_order == DateOrder::kYearFirst) return days(first, second, third);
  if (spelling.date_order == DateOrder::kDayFirst) return days(third, second, first);
  if (spelling.date_order == DateOrder::kMonthFirst) return days(third, first, second);
  return kNoDate;
}

/// The name's position from 1, or 0. It may be cut to three letters or more.
template <size_t kCount>
int take_name(Cursor& cursor, const std::array<std::string_view, kCount>& names) {
  Cursor ahead = cursor;
  const std::string_view word = ahead.letters();
  for (size_t i = 0; i < kCount && word.size() >= 3; ++i) {
    if ((word[0] | ' ') != names[i][0] || !equals_ignoring_case(word, names[i].substr(0, word.size())))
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
int64_t take_named_date(Cursor& cursor, const Spelling& spelling) {
  if (take_name(cursor, kWeekdayNames) != 0) skip_date_marks(cursor);
  std::string_view first = take_date_number(cursor);
  if (!first.empty()) skip_date_marks(cursor);
  const int month = take_name(cursor, kMonthNames);
  if (month == 0) return kNoDate;
  skip_date_marks(cursor);
  if (first.empty()) {
    first = take_date_number(cursor);
    skip_date_marks(cursor);
  }
  const std::string_view last = cursor.digits();
  if (first.size() == 4 || (spelling.date_order == DateOrder::kYearFirst && last.size() != 4))
    return days_of(first, month, last, spelling.first_year);
  return days_of(last, month, first, spelling.first_year);
}

int64_t take_date(Cursor& cursor, const Spelling& spelling) {
  const Cursor start = cursor;
  if (const std::optional<DateParts> parts = take_date_parts(cursor)) return numeric_date(*parts, spelling);
  cursor = start;
  return take_named_date(cursor, spelling);
}

/// For a date whose year has two digits.
std::optional<std::string> short_year_advice(std::string_view text, const Spelling& spelling) {
  const auto reads = [&](DateOrder order) {
    return scan_moment(text, {.date_order = order, .first_year = kAnyCentury}).has_value();
  };
  const bool names_month = reads(DateOrder::kUnknown);
  Cursor cursor(text);
  if (const std::optional<DateParts> parts = take_date_parts(cursor)) {
    // Versions and sizes are written as 1.2.10 and 2-4-10.
    if (parts->separator != '/' && parts->numbers[0].size() + parts->numbers[1].size() != 4) return {};
  }
  if (!reads(DateOrder::kDayFirst) && !reads(DateOrder::kMonthFirst) && !reads(DateOrder::kYearFirst))
    return {};
  if (!names_month && spelling.date_order == DateOrder::kUnknown) {
    return "has a year of two digits; pass `options.date_order = dmy`, mdy or ymd, and the earliest year "
           "that it may mean, as in `options.years_from = 1950`";
  }
  if (spelling.first_year) return "does not have the day and the month where `options.date_order` says";
  return "has a year of two digits; pass the earliest year that it may mean, as in "
         "`options.years_from = 1950`";
}

}  // namespace

Moment moment_of(const WrittenTime& time, int64_t days) {
  constexpr int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;
  return {days + (time.nanos_of_day / kNanosPerDay), time.nanos_of_day % kNanosPerDay, time.offset_seconds};
}

std::optional<Moment> scan_moment(std::string_view text, const Spelling& spelling) {
  if (text.size() < kShortestDate) return std::nullopt;
  Cursor cursor(text);
  const int64_t days = take_date(cursor, spelling);
  if (days != kNoDate && cursor.at_end()) return Moment{.days = days};
  if (days != kNoDate && (cursor.take('T') || cursor.take(' ') || cursor.take_word(", "))) {
    if (const auto time = scan_clock(trim(cursor.rest())); time && !time->is_cut)
      return moment_of(*time, days);
  }
  // ISO 8601's rarer forms. Without a time of day, `2026-126` and `2026-W19-3` are more likely codes.
  if (std::ranges::none_of(text, [](char c) { return c == 'T' || c == ':'; })) return std::nullopt;
  const std::optional<WrittenTime> time = read_date_and_time(text);
  return time && !time->is_cut ? std::optional(moment_of(*time, time->days)) : std::nullopt;
}

bool may_be_date(std::string_view text) {
  if (text.size() < kShortestDate) return false;
  // A date ends with a digit, or with a word such as `PM`, `Z` or `UTC`.
  if (!is_digit(text.back()) &&
      std::string_view("mzct").find(static_cast<char>(text.back() | ' ')) == std::string_view::npos)
    return false;
  Cursor numeric(text);
  Cursor named(text);
  return take_date_parts(numeric) || take_named_date(named, {.first_year = kAnyCentury}) != kNoDate;
}

std::optional<int64_t> scan_time(std::string_view text) {
  const std::optional<WrittenTime> time = scan_clock(text);
  if (!time || time->is_cut || time->offset_seconds || moment_of(*time, 0).days > 0) return std::nullopt;
  return time->nanos_of_day;
}

std::optional<Moment> serial_moment(double serial, bool counts_from_1904) {
  constexpr int64_t kMillisPerDay = 86'400'000;
  constexpr int64_t kNanosPerMilli = 1'000'000;
  constexpr int64_t kFalseLeapDay = 60;
  if (!std::isfinite(serial) || std::abs(serial) > 1e7) return std::nullopt;
  const int64_t millis = std::llround(serial * kMillisPerDay);
  int64_t days = floor_div(millis, kMillisPerDay);
  if (!counts_from_1904 && days == kFalseLeapDay) return std::nullopt;
  if (!counts_from_1904 && days > 0 && days < kFalseLeapDay) ++days;
  days += days_from_civil(counts_from_1904 ? CivilDate{1904, 1, 1} : CivilDate{1899, 12, 30});
  if (const int64_t year = civil_from_days(days).year; year < 1 || year > 9999) return std::nullopt;
  return Moment{.days = days, .nanos_of_day = floor_mod(millis, kMillisPerDay) * kNanosPerMilli};
}

std::optional<std::string> date_advice(std::string_view text, const Spelling& spelling) {
  if (!may_be_date(text)) return std::nullopt;
  const bool day_first = scan_moment(text, {DateOrder::kDayFirst}).has_value();
  const bool month_first = scan_moment(text, {DateOrder::kMonthFirst}).has_value();
  if (!day_first && !month_first) return short_year_advice(text, spelling);
  if (spelling.date_order != DateOrder::kUnknown)
    return "does not have the day and the month where `options.date_order` says";
  if (!month_first) return "has the day first; pass `options.date_order = dmy` if all dates do";
  if (!day_first) return "has the month first; pass `options.date_order = mdy` if all dates do";
  return "may have the day or the month first; pass `options.date_order = dmy` or `options.date_order = mdy`";
}

}  // namespace bergy::ingest
