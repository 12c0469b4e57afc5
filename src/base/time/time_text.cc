#include "base/time/time_text.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "base/cursor.h"
#include "base/text.h"
#include "base/time/calendar.h"

namespace bergy {
namespace {

constexpr int64_t kNanosPerMinute = 60 * kNanosPerSecond;
constexpr int64_t kNanosPerHour = 60 * kNanosPerMinute;
constexpr int64_t kNanosPerDay = 24 * kNanosPerHour;

/// ISO 8601's first week is the one that has 4 January, and starts on a Monday.
int64_t start_of_first_week(int64_t year) {
  const int64_t fourth = days_from_civil({year, 1, 4});
  return fourth - floor_mod<int64_t>(fourth + 3, 7);  // 1970 began on a Thursday.
}

/// An hour that a change of the clocks skips has the offset before it; one that it repeats, that after it.
std::optional<int64_t> offset_in_zone(std::string_view name, Int128 local_nanos) {
  const std::chrono::seconds seconds(static_cast<int64_t>(floor_div<Int128>(local_nanos, kNanosPerSecond)));
  try {
    const auto info = std::chrono::locate_zone(name)->get_info(std::chrono::local_seconds(seconds));
    return (info.result == std::chrono::local_info::ambiguous ? info.second : info.first).offset.count();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

/// Reads from left to right. After a mismatch it goes on harmlessly, and gives nothing at the end.
class TimeReader : Cursor {
 public:
  explicit TimeReader(std::string_view text) : Cursor(trim(text)) {}

  std::optional<WrittenTime> date_and_time() {
    time_.days = date();
    if (rest_.empty()) return result();
    const bool has_designator = take('T') || take('t');
    require(has_designator || take(' '));
    time_of_day(has_designator);
    if (!offset() && !rest_.empty()) zone_name();
    return result();
  }

  std::optional<WrittenTime> time_alone() {
    const bool has_designator = take('T') || take('t');
    require(has_designator || rest_.size() > 2);  // A bare `12` is more likely a mistake than noon.
    time_of_day(has_designator);
    offset();
    return result();
  }

 private:
  std::optional<WrittenTime> result() const {
    return ok_ && rest_.empty() ? std::optional(time_) : std::nullopt;
  }

  int64_t date() {
    const bool is_negative = take('-');
    const bool has_sign = is_negative || take('+');
    const size_t digits = digits_ahead();
    const char separator = digits < rest_.size() ? rest_[digits] : '\0';
    const bool is_basic = separator != '-' && separator != '/';
    require(!is_basic || !has_sign);
    const int64_t year = number(4, is_basic ? 4 : 7, 9'999'999) * (is_negative ? -1 : 1);
    if (!is_basic) take(separator);

    if (take('W')) return week_date(year, is_basic);
    if (digits_ahead() == 3)
      return day_within(days_from_civil({year, 1, 1}), number(3, 3, 366) - 1,
                        days_from_civil({year + 1, 1, 1}));
    const size_t fewest = is_basic ? 2 : 1;
    CivilDate civil{year, static_cast<int>(number(fewest, 2, 12)), 0};
    require(is_basic || take(separator));
    civil.day = static_cast<int>(number(fewest, 2, 31));
    if (take_word(" (BC)")) {
      require(year > 0);
      civil.year = 1 - year;
    }
    require(civil.month > 0 && civil.day > 0);
    const int64_t days = ok_ ? days_from_civil(civil) : 0;
    require(civil.day <= 28 || civil_from_days(days) == civil);
    return days;
  }

  int64_t week_date(int64_t year, bool is_basic) {
    const int64_t week = number(2, 2, 53);
    require(is_basic || take('-'));
    const int64_t weekday = number(1, 1, 7);
    require(weekday > 0);
    return day_within(start_of_first_week(year), ((week - 1) * 7) + weekday - 1,
                      start_of_first_week(year + 1));
  }

  int64_t day_within(int64_t first, int64_t index, int64_t end) {
    require(index >= 0 && first + index < end);
    return first + index;
  }

  void time_of_day(bool has_designator) {
    const bool is_basic = digits_ahead() > 2;
    int64_t unit = kNanosPerHour;
    time_.nanos_of_day = number(1, 2, 24) * unit;
    while (unit > kNanosPerSecond && (is_basic ? digits_ahead() > 0 : take(':'))) {
      unit /= 60;
      time_.nanos_of_day += number(is_basic ? 2 : 1, 2, 59) * unit;
    }
    if (take('.') || take(',')) {
      // ISO 8601 has fractions of hours and minutes too, but without its `T`, `07.30` may be half past seven.
      require(unit == kNanosPerSecond || has_designator);
      fraction_of(unit);
    }
    require(time_.nanos_of_day < kNanosPerDay || (time_.nanos_of_day == kNanosPerDay && !time_.is_cut));
  }

  void fraction_of(int64_t unit) {
    const size_t digits = digits_ahead();
    require(digits > 0);
    for (const char digit : rest_.substr(0, digits)) {
      unit = unit % 10 == 0 ? unit / 10 : 0;
      time_.nanos_of_day += (digit - '0') * unit;
      time_.is_cut = time_.is_cut || (unit == 0 && digit != '0');
    }
    rest_.remove_prefix(digits);
  }

  /// False if none is there.
  bool offset() {
    if (rest_.empty()) return false;
    take(' ');
    if (rest_ == "Z" || rest_ == "z" || equals_ignoring_case(rest_, "UTC") || rest_ == "GMT") {
      rest_ = {};
      time_.offset_seconds = 0;
      return true;
    }
    const bool is_negative = take('-') || take_word("\u2212");
    if (!is_negative && !take('+')) return false;
    int64_t seconds = number(2, 2, 18) * 3600;
    if (take(':') || !rest_.empty()) seconds += number(2, 2, 59) * 60;
    if (take(':')) seconds += number(2, 2, 59);
    time_.offset_seconds = is_negative ? -seconds : seconds;
    return true;
  }

  void zone_name() {
    // The rules of zones end where std::chrono's years do.
    constexpr int64_t kMostDays = 10'000'000;
    require(std::abs(time_.days) < kMostDays && rest_.front() >= 'A' && rest_.front() <= 'Z');
    if (ok_) time_.offset_seconds = offset_in_zone(rest_, time_.local_nanos());
    require(time_.offset_seconds.has_value());
    rest_ = {};
  }

  size_t digits_ahead() const { return std::ranges::find_if_not(rest_, is_digit) - rest_.begin(); }

  int64_t number(size_t fewest_digits, size_t most_digits, int64_t greatest) {
    const size_t digits = std::min(digits_ahead(), most_digits);
    int64_t value = 0;
    for (const char digit : rest_.substr(0, digits)) value = (value * 10) + (digit - '0');
    rest_.remove_prefix(digits);
    require(digits >= fewest_digits && value <= greatest);
    return value;
  }

  void require(bool condition) { ok_ = ok_ && condition; }

  WrittenTime time_;
  bool ok_ = true;
};

}  // namespace

Int128 WrittenTime::local_nanos() const { return (Int128{days} * kNanosPerDay) + nanos_of_day; }

Int128 WrittenTime::utc_nanos() const {
  return local_nanos() - (Int128{offset_seconds.value_or(0)} * kNanosPerSecond);
}

std::optional<WrittenTime> read_date_and_time(std::string_view text) {
  return TimeReader(text).date_and_time();
}

std::optional<WrittenTime> read_time_of_day(std::string_view text) { return TimeReader(text).time_alone(); }

}  // namespace bergy
