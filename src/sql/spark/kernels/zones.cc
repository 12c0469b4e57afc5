#include "sql/spark/kernels/zones.h"

#include <unicode/basictz.h>

#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/number_text.h"

namespace bergy::sql::spark {
namespace {

constexpr int64_t kMicrosPerMilli = 1000;

class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool accept(std::string_view any) {
    const bool found = !rest_.empty() && any.find(rest_.front()) != std::string_view::npos;
    if (found) rest_.remove_prefix(1);
    return found;
  }
  std::string_view digits() {
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(run.size());
    return run;
  }
  bool number(size_t least, size_t most, int64_t& into) {
    const std::string_view run = digits();
    into = parse_integer(run).value_or(0);
    return run.size() >= least && run.size() <= most;
  }

  /// `2026`, `2026-3` or `2026-3-2`. Only the last may have more after it.
  std::optional<int64_t> date(size_t most_year_digits) {
    const bool is_negative = rest_.starts_with('-');
    accept("+-");
    std::array<int64_t, 3> parts{0, 1, 1};
    if (!number(4, most_year_digits, parts[0])) return std::nullopt;
    for (size_t i = 1; i < parts.size() && !rest_.empty(); ++i) {
      if (!accept("-") || !number(1, 2, parts[i])) return std::nullopt;
    }
    return days_of_date(is_negative ? -parts[0] : parts[0], parts[1], parts[2]);
  }

 private:
  std::string_view rest_;
};

/// `+2`, `+02`, `+0200`, `+2:00` or `+02:00:00`.
std::optional<int64_t> parse_zone_offset(std::string_view text) {
  TimeScanner scanner(text);
  if (!scanner.accept("+-")) return std::nullopt;
  std::array<int64_t, 3> parts{};
  const std::string_view run = scanner.digits();
  if (run.size() == 4 || run.size() == 6) {
    for (size_t i = 0; 2 * i < run.size(); ++i) parts[i] = parse_integer(run.substr(2 * i, 2)).value_or(0);
  } else if (run.size() == 1 || run.size() == 2) {
    parts[0] = parse_integer(run).value_or(0);
    if (scanner.accept(":") && !scanner.number(1, 2, parts[1])) return std::nullopt;
    if (scanner.accept(":") && !scanner.number(2, 2, parts[2])) return std::nullopt;
  } else {
    return std::nullopt;
  }
  const int64_t seconds = (parts[0] * 3600) + (parts[1] * 60) + parts[2];
  if (!scanner.rest().empty() || parts[1] > 59 || parts[2] > 59 || seconds > 18 * 3600) return std::nullopt;
  return seconds * kMicrosPerSecond * (text.starts_with('-') ? -1 : 1);
}

std::string_view trim_time(std::string_view text) {
  text = trim_controls(text);
  return text.starts_with('\x7F') || text.ends_with('\x7F')
             ? trim_time(text.substr(text.starts_with('\x7F') ? 1 : 0, text.size() - 1))
             : text;
}

}  // namespace

struct Zone::Rules {
  std::unique_ptr<icu::TimeZone> zone;
};

Zone::Zone(std::string_view name) {
  const std::optional<Zone> found = find(name);
  if (!found) throw_invalid(formatted("there is no time zone '{}'", name));
  *this = *found;
}

std::optional<Zone> Zone::find(std::string_view name) {
  Zone zone;
  if (name == "Z" || name == "UTC" || name == "GMT" || name == "UT") return zone;
  // Java has these three as offsets.
  if (name == "EST" || name == "MST" || name == "HST")
    name = name == "EST" ? "-05" : name == "MST" ? "-07" : "-10";
  const size_t sign = name.find_first_of("+-");
  if (const std::string_view prefix = name.substr(0, sign);
      prefix.empty() || prefix == "UTC" || prefix == "GMT" || prefix == "UT") {
    const std::optional<int64_t> offset = parse_zone_offset(name.substr(prefix.size()));
    zone.fixed_offset_ = offset.value_or(0);
    return offset ? std::optional(zone) : std::nullopt;
  }
  const auto id = icu::UnicodeString::fromUTF8(name);
  icu::UnicodeString canonical;
  UBool is_region = 0;
  UErrorCode status = U_ZERO_ERROR;
  icu::TimeZone::getCanonicalID(id, canonical, is_region, status);
  if (U_FAILURE(status) || is_region == 0) return std::nullopt;
  zone.rules_ =
      std::make_shared<Rules>(Rules{std::unique_ptr<icu::TimeZone>(icu::TimeZone::createTimeZone(id))});
  return zone;
}

int64_t Zone::offset_at(int64_t instant) const {
  if (!rules_) return fixed_offset_;
  int32_t standard = 0;
  int32_t summer = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffset(static_cast<UDate>(floor_div(instant, kMicrosPerMilli)), 0, standard, summer,
                          status);
  return (standard + summer) * kMicrosPerMilli;
}

int64_t Zone::to_local(int64_t instant) const {
  return micros_at(day_of(instant), floor_mod(instant, kMicrosPerDay) + offset_at(instant));
}

int64_t Zone::to_instant(int64_t local, std::optional<int64_t> preferred) const {
  const auto with_offset = [&](int64_t offset) {
    return micros_at(day_of(local), floor_mod(local, kMicrosPerDay) - offset);
  };
  if (!rules_) return with_offset(fixed_offset_);
  if (preferred && offset_at(with_offset(*preferred)) == *preferred) return with_offset(*preferred);
  int32_t standard = 0;
  int32_t summer = 0;
  UErrorCode status = U_ZERO_ERROR;
  dynamic_cast<const icu::BasicTimeZone&>(*rules_->zone)
      .getOffsetFromLocal(static_cast<UDate>(floor_div(local, kMicrosPerMilli)), UCAL_TZ_LOCAL_FORMER,
                          UCAL_TZ_LOCAL_FORMER, standard, summer, status);
  return with_offset((standard + summer) * kMicrosPerMilli);
}

int days_in_month(int64_t year, int month) {
  return month == 12
             ? 31
             : static_cast<int>(days_from_civil({year, month + 1, 1}) - days_from_civil({year, month, 1}));
}

std::optional<int64_t> days_of_date(int64_t year, int64_t month, int64_t day) {
  if (std::abs(year) > 999'999'999 || month < 1 || month > 12 || day < 1 ||
      day > days_in_month(year, static_cast<int>(month)))
    return std::nullopt;
  return days_from_civil({year, static_cast<int>(month), static_cast<int>(day)});
}

int64_t plus_months(int64_t days, int64_t months) {
  const CivilDate date = civil_from_days(days);
  const int64_t total = (date.year * 12) + date.month - 1 + months;
  const auto year = floor_div<int64_t>(total, 12);
  const int month = static_cast<int>(floor_mod<int64_t>(total, 12)) + 1;
  return days_from_civil({year, month, std::min(date.day, days_in_month(year, month))});
}

int64_t micros_at(int64_t day, int64_t micros_of_day) {
  const Int128 micros = (Int128{day} * kMicrosPerDay) + micros_of_day;
  if (micros <= -INT64_MAX || micros >= INT64_MAX) throw_invalid("overflow: the timestamp is out of range");
  return static_cast<int64_t>(micros);
}

std::optional<int64_t> parse_date(std::string_view text) {
  TimeScanner scanner(trim_time(text));
  const std::optional<int64_t> days = scanner.date(7);
  return scanner.rest().empty() || scanner.accept(" T") ? days : std::nullopt;
}

std::optional<ParsedTime> parse_timestamp(std::string_view text) {
  text = trim_time(text);
  if (const size_t colon = text.find(':');
      colon < 4 && text.find_first_not_of("T0123456789") == colon && colon > 0)
    throw_unsupported(formatted("the timestamp '{}', which has no date,", text));
  TimeScanner scanner(text);
  const std::optional<int64_t> days = scanner.date(6);
  if (!days || std::abs(*days) > INT64_MAX / kMicrosPerDay - 2) return std::nullopt;
  std::array<int64_t, 3> clock{};
  for (size_t i = 0; i < clock.size() && !scanner.rest().empty(); ++i) {
    if (!scanner.accept(i == 0 ? " T" : ":") || !scanner.number(1, 2, clock[i]) ||
        clock[i] > (i == 0 ? 23 : 59))
      return std::nullopt;
  }
  std::string fraction(scanner.accept(".") ? scanner.digits() : "");
  fraction.resize(6, '0');
  const int64_t seconds = (clock[0] * 3600) + (clock[1] * 60) + clock[2];
  ParsedTime time{micros_at(*days, (seconds * kMicrosPerSecond) + parse_integer(fraction).value_or(0))};
  if (scanner.rest().empty()) return time;
  time.zone = Zone::find(trim_controls(scanner.rest()));
  return time.zone ? std::optional(time) : std::nullopt;
}

std::string date_text(int64_t days) {
  const CivilDate date = civil_from_days(days);
  const char* sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
  return formatted("{}{:04}-{:02}-{:02}", sign, std::abs(date.year), date.month, date.day);
}

std::string timestamp_text(int64_t local) {
  const int64_t micros = floor_mod(local, kMicrosPerDay);
  const int64_t seconds = micros / kMicrosPerSecond;
  std::string text = formatted("{} {:02}:{:02}:{:02}.{:06}", date_text(day_of(local)), seconds / 3600,
                               seconds / 60 % 60, seconds % 60, micros % kMicrosPerSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace bergy::sql::spark
