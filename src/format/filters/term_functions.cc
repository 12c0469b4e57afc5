// Defines the functions that a Term can have, each as steps that agree with DuckDB's on every value.
#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/terms.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

enum class Period : uint8_t { kMicrosecond, kSecond, kMinute, kHour, kDay, kWeek, kMonth, kQuarter, kYear };

int64_t saturated(Int128 number) {
  return static_cast<int64_t>(std::clamp<Int128>(number, INT64_MIN, INT64_MAX));
}

int64_t first_day_of_month(int64_t months_since_year_0) {
  return days_from_civil({floor_div<int64_t>(months_since_year_0, 12),
                          static_cast<int>(floor_mod<int64_t>(months_since_year_0, 12)) + 1, 1});
}

int64_t days_since_monday(int64_t days) {
  return floor_mod<int64_t>(days + 3, 7);
}  // 1970 began on a Thursday.

/// A time on the wall clock, in parts.
struct Moment {
  int64_t days;
  int64_t micros;
  CivilDate date = civil_from_days(days);

  int64_t months() const { return (date.year * 12) + date.month - 1; }
  int64_t day_of_year() const { return days - days_from_civil({date.year, 1, 1}) + 1; }
  int64_t seconds() const { return micros / kMicrosPerSecond; }
};

/// Reads an integer as days or as microseconds; or, for whole days only, as nanoseconds.
struct WallClock {
  int64_t per_day;

  Moment at(int64_t time) const { return {floor_div(time, per_day), floor_mod(time, per_day)}; }

  /// The start of the period that has the time, or of the one `ahead` periods later.
  int64_t start_of(Period period, int64_t time, int64_t ahead = 0) const {
    if (period <= Period::kDay) {
      constexpr std::array<int64_t, 4> kMicros = {1, kMicrosPerSecond, 60 * kMicrosPerSecond, kMicrosPerHour};
      const int64_t length =
          period == Period::kDay ? per_day : std::min(kMicros[static_cast<size_t>(period)], per_day);
      return saturated((Int128{floor_div(time, length)} + ahead) * length);
    }
    const Moment moment = at(time);
    if (period == Period::kWeek)
      return saturated(Int128{moment.days - days_since_monday(moment.days) + (7 * ahead)} * per_day);
    const int64_t months = period == Period::kYear ? 12 : (period == Period::kQuarter ? 3 : 1);
    return saturated(Int128{first_day_of_month((floor_div(moment.months(), months) + ahead) * months)} *
                     per_day);
  }

  /// The start of the first of these years that begins after the time.
  int64_t next_of(std::initializer_list<int64_t> years, int64_t time) const {
    for (const int64_t year : years) {
      const int64_t start = saturated(Int128{days_from_civil({year, 1, 1})} * per_day);
      if (start > time) return start;
    }
    return INT64_MAX;
  }
};

/// A part of a date or time that comes round again.
struct DatePart {
  /// With spaces around each.
  std::string_view names;
  /// It only rises within this.
  Period cycle;
  int64_t (*of)(const Moment&);
};

int64_t iso_week(const Moment& moment) {
  return ((Moment{moment.days - days_since_monday(moment.days) + 3, 0}.day_of_year() - 1) / 7) + 1;
}

constexpr auto kDateParts = std::to_array<DatePart>({
    {" quarter ", Period::kYear, [](const Moment& at) -> int64_t { return (at.date.month + 2) / 3; }},
    {" month ", Period::kYear, [](const Moment& at) -> int64_t { return at.date.month; }},
    {" week weekofyear ", Period::kWeek, iso_week},
    {" day dayofmonth ", Period::kMonth, [](const Moment& at) -> int64_t { return at.date.day; }},
    {" dayofyear doy ", Period::kYear, [](const Moment& at) { return at.day_of_year(); }},
    {" dayofweek weekday dow ", Period::kDay,
     [](const Moment& at) { return days_since_monday(at.days + 1); }},
    {" isodow ", Period::kWeek, [](const Moment& at) { return days_since_monday(at.days) + 1; }},
    {" hour ", Period::kDay, [](const Moment& at) { return at.seconds() / 3600; }},
    {" minute ", Period::kHour, [](const Moment& at) { return at.seconds() / 60 % 60; }},
    {" second ", Period::kMinute, [](const Moment& at) { return at.seconds() % 60; }},
});

std::optional<Period> period_named(std::string name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"microsecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"});
  if (name.ends_with('s')) name.pop_back();
  const auto* const found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional(static_cast<Period>(found - kNames.begin()));
}

/// A format of `strftime`.
class TimeFormat {
 public:
  /// Nothing if it has a specifier that is not known here.
  static std::optional<TimeFormat> parse(std::string text) {
    constexpr std::string_view kByWeight = "YmdHMSf";
    std::string specifiers;
    for (size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
      if (at + 1 == text.size()) return std::nullopt;
      if (text[at + 1] != '%') specifiers += text[at + 1];
    }
    TimeFormat format;
    for (const char specifier : specifiers) {
      const std::optional<Period> period = period_of(specifier);
      if (!period) return std::nullopt;
      format.finest_ = std::min(format.finest_, *period);
    }
    format.keeps_order_ = text.starts_with("%Y") && kByWeight.starts_with(specifiers);
    format.text_ = std::move(text);
    return format;
  }

  Period finest() const { return finest_; }
  /// Among years that have as many digits.
  bool keeps_order() const { return keeps_order_; }

  std::string print(const Moment& moment) const {
    std::string result;
    for (size_t i = 0; i < text_.size(); ++i) {
      if (text_[i] == '%') {
        result += print(text_[++i], moment);
      } else {
        result += text_[i];
      }
    }
    return result;
  }

 private:
  static std::optional<Period> period_of(char specifier) {
    constexpr auto kSpecifiers =
        std::to_array<std::pair<std::string_view, Period>>({{"Yy", Period::kYear},
                                                            {"mbB", Period::kMonth},
                                                            {"djwaA", Period::kDay},
                                                            {"H", Period::kHour},
                                                            {"M", Period::kMinute},
                                                            {"S", Period::kSecond},
                                                            {"f", Period::kMicrosecond}});
    for (const auto& [specifiers, period] : kSpecifiers) {
      if (specifiers.find(specifier) != std::string_view::npos) return period;
    }
    return std::nullopt;
  }

  static std::string padded(int64_t number, size_t width) {
    const std::string digits = std::to_string(number);
    return number < 0 ? digits : std::string(width - std::min(width, digits.size()), '0') + digits;
  }

  static std::string print(char specifier, const Moment& at) {
    constexpr auto kDays = std::to_array<std::string_view>(
        {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
    constexpr auto kMonths =
        std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                         "August", "September", "October", "November", "December"});
    switch (specifier) {
      case 'Y': return padded(at.date.year, 4);
      case 'y': return padded(std::abs(at.date.year) % 100, 2);
      case 'm': return padded(at.date.month, 2);
      case 'b': return std::string(kMonths[at.date.month - 1].substr(0, 3));
      case 'B': return std::string(kMonths[at.date.month - 1]);
      case 'd': return padded(at.date.day, 2);
      case 'j': return padded(at.day_of_year(), 3);
      case 'w': return padded(days_since_monday(at.days + 1), 1);
      case 'a': return std::string(kDays[days_since_monday(at.days)].substr(0, 3));
      case 'A': return std::string(kDays[days_since_monday(at.days)]);
      case 'H': return padded(at.seconds() / 3600, 2);
      case 'M': return padded(at.seconds() / 60 % 60, 2);
      case 'S': return padded(at.seconds() % 60, 2);
      case 'f': return padded(at.micros % kMicrosPerSecond, 6);
      default: return "%";
    }
  }

  std::string text_;
  Period finest_ = Period::kYear;
  bool keeps_order_ = false;
};

/// Of a call such as `system.days(ts)`, if it keeps the order of values, as all but `bucket` do.
std::optional<Transform> ordered_transform_of(const Call& call) {
  if (call.interval) return std::nullopt;
  if (call.name == "truncate") {
    const bool has_width = call.position == 1 && call.arguments.size() == 1 && call.arguments[0].is_integer();
    const int64_t width = has_width ? call.arguments[0].as_integer() : 0;
    if (width < 1 || width > INT32_MAX) return std::nullopt;
    return Transform{TransformKind::kTruncate, static_cast<int32_t>(width)};
  }
  const bool is_of_time =
      call.name == "years" || call.name == "months" || call.name == "days" || call.name == "hours";
  if (!is_of_time || !call.arguments.empty()) return std::nullopt;
  return Transform::parse(call.name.substr(0, call.name.size() - 1));
}

/// Appends the steps of one call. Each method gives false if the call is not one that it knows.
class StepWriter {
 public:
  StepWriter(std::vector<Term::Step>& steps, Type& type, const TimeZone& zone)
      : steps_(steps), type_(type), zone_(zone) {}

  bool write(const Call& call) {
    if (const std::optional<Transform> transform = ordered_transform_of(call)) return partition(*transform);
    if (type_.kind() == TypeKind::kDecimal) return call.name == "cast" && round_decimal(call.target);
    if (is_integer(type_)) return !call.interval && of_integer(call);
    if (type_.kind() != TypeKind::kDate && !is_timestamp(type_)) return false;
    if (call.name == "cast") return cast_time(call.target);
    if (type_.kind() == TypeKind::kTimestampTzNs) {
      // Moving by an interval or to a zone keeps the nanoseconds, and all else takes the microseconds.
      if (call.name == "timezone") return false;
      if (call.name != "+" && call.name != "-") cast_time(types::timestamptz());
    }
    // DuckDB prints nanoseconds by rules of their own. Its other functions take microseconds.
    if (type_.kind() == TypeKind::kTimestampNs && (call.name == "strftime" || !cast_time(types::timestamp())))
      return false;
    if (call.interval) return call.arguments.empty() && with_interval(call, *call.interval);
    if (call.arguments.empty()) return part(call.name);
    if (call.arguments.size() > 1) return false;
    const Value& argument = call.arguments[0];
    if (argument.is_bytes()) return with_text(call, argument.as_bytes());
    const bool moves = call.name == "+" || (call.name == "-" && call.position == 0);
    return type_.kind() == TypeKind::kDate && moves && std::in_range<int32_t>(argument.as_integer()) &&
           arithmetic(call);
  }

 private:
  static bool is_integer(const Type& type) {
    return type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong;
  }
  static bool is_nanos(const Type& type) {
    return type.kind() == TypeKind::kTimestampNs || type.kind() == TypeKind::kTimestampTzNs;
  }

  static bool has_zone(const Type& type) {
    return type.kind() == TypeKind::kTimestampTz || type.kind() == TypeKind::kTimestampTzNs;
  }

  bool is_instant() const { return has_zone(type_); }
  bool is_outside_utc() const { return is_instant() && zone_.to_local; }
  int64_t units_per_micro() const { return is_nanos(type_) ? kNanosPerMicro : 1; }
  WallClock clock() const {
    return {type_.kind() == TypeKind::kDate ? 1 : kMicrosPerDay * units_per_micro()};
  }

  bool add(Type result, std::function<Value(int64_t)> apply, std::function<int64_t(int64_t)> next_turn = {}) {
    steps_.push_back({std::move(apply), std::move(next_turn)});
    type_ = std::move(result);
    return true;
  }

  bool add_repeating(Type result, Period cycle, std::function<Value(int64_t)> apply) {
    add(std::move(result), std::move(apply),
        [cycle, clock = clock()](int64_t time) { return clock.start_of(cycle, time, 1); });
    steps_.back().repeats = true;
    return true;
  }

  bool multiply(Type result, int64_t factor) {
    return add(std::move(result), [factor](int64_t number) { return saturated(Int128{number} * factor); });
  }

  bool divide_rounding(Type result, int64_t divisor) {
    return add(std::move(result), [divisor](int64_t number) {
      return saturated((Int128{number} + ((number < 0 ? -1 : 1) * (divisor / 2))) / divisor);
    });
  }

  /// Zones have one offset for all the distant past, and their rules repeat with the calendar.
  void shift(Type result, const std::function<int64_t(int64_t)>& convert) {
    constexpr int64_t kCycle = 146'097 * kMicrosPerDay;  // 400 years.
    if (convert) {
      add(result, [convert](int64_t time) {
        const int64_t near = time > kCycle ? kCycle + (time % kCycle) : std::max(time, -2 * kCycle);
        return saturated(Int128{time} + (convert(near) - near));
      });
      steps_.back().is_zone = true;
    }
    multiply(std::move(result), 1);  // So that a zone's step is never the last.
  }

  void to_wall_clock() {
    if (is_instant()) shift(types::timestamp(), zone_.to_local);
  }

  /// Transforms know no zone.
  bool partition(const Transform& transform) {
    if (type_.kind() == TypeKind::kDecimal || !can_transform(transform, type_)) return false;
    const Type result = result_type(transform, type_);
    const int64_t lowest = result.kind() == TypeKind::kLong ? INT64_MIN : INT32_MIN;
    return add(result, [transform, lowest, source = type_.kind()](int64_t number) -> int64_t {
      try {
        return apply_transform(transform, number, source);
      } catch (const InvalidInputError&) {
        return number < 0 ? lowest : ~lowest;
      }
    });
  }

  bool round_decimal(const Type& target) {
    constexpr int kMostDigits = 18;
    return is_integer(target) && type_.precision() <= kMostDigits &&
           divide_rounding(target, static_cast<int64_t>(power_of_ten(type_.scale())));
  }

  bool of_integer(const Call& call) {
    if (call.arguments.size() == 1 && call.arguments[0].is_integer()) {
      type_ = types::int64();
      return arithmetic(call);
    }
    if (!call.arguments.empty()) return false;
    if (call.name == "to_timestamp") return multiply(types::timestamptz(), kMicrosPerSecond);
    if (call.name == "epoch_ms" || call.name == "make_timestamp_ms")
      return multiply(types::timestamp(), 1000);
    if (call.name == "make_timestamp") return multiply(types::timestamp(), 1);
    if (call.name != "cast") return false;
    if (call.target.kind() == TypeKind::kDouble)
      return add(call.target, [](int64_t number) { return static_cast<double>(number); });
    return is_integer(call.target) && multiply(call.target, 1);
  }

  bool arithmetic(const Call& call) {
    const Int128 other = call.arguments[0].as_integer();
    if (call.name == "+") return add(type_, [other](int64_t number) { return saturated(number + other); });
    if (call.name == "*") return multiply(type_, static_cast<int64_t>(other));
    if (call.name == "-") {
      const int sign = call.position == 0 ? 1 : -1;
      return add(type_, [other, sign](int64_t number) { return saturated(sign * (number - other)); });
    }
    return call.name == "//" && call.position == 0 && other != 0 &&
           add(type_, [other](int64_t number) { return saturated(number / other); });
  }

  bool cast_time(const Type& target) {
    if (type_ == target) return multiply(target, 1);
    if (is_nanos(type_) && is_nanos(target)) return !zone_.to_local && multiply(target, 1);
    if (target.kind() != TypeKind::kDate && !is_timestamp(target)) return false;
    if (is_instant() && target.kind() == TypeKind::kTimestampNs) return false;
    if (type_.kind() == TypeKind::kTimestampTzNs)
      add(types::timestamptz(), [](int64_t nanos) { return floor_div(nanos, kNanosPerMicro); });
    if (!has_zone(target)) to_wall_clock();
    if (type_.kind() == TypeKind::kDate) multiply(types::timestamp(), kMicrosPerDay);
    if (is_nanos(type_)) add(types::timestamp(), [](int64_t nanos) { return nanos / kNanosPerMicro; });
    if (has_zone(target) && !is_instant()) shift(types::timestamptz(), zone_.to_instant);
    if (is_nanos(target)) multiply(target, kNanosPerMicro);
    if (target.kind() == TypeKind::kDate)
      add(target, [](int64_t time) { return floor_div(time, kMicrosPerDay); });
    return true;
  }

  bool with_interval(const Call& call, Interval interval) {
    // Outside UTC a day may have 23 hours, and the order in which parts are added differs by type.
    const bool is_mixed = interval.months != 0 && (interval.days != 0 || interval.micros != 0);
    if (is_mixed || (is_outside_utc() && (interval.months != 0 || interval.days != 0))) return false;
    const Int128 micros = (Int128{interval.days} * kMicrosPerDay) + interval.micros;
    if (call.name == "time_bucket") return call.position == 1 && bucket(micros);
    if (call.name != "+" && (call.name != "-" || call.position != 0)) return false;
    const int sign = call.name == "+" ? 1 : -1;
    const bool is_date = type_.kind() == TypeKind::kDate;
    if (interval.months == 0) {
      if (is_date) cast_time(types::timestamp());
      return add(type_,
                 [step = sign * micros * units_per_micro()](int64_t time) { return saturated(time + step); });
    }
    // The last days of a long month all fall on the last of a short one, each at its own time of day.
    const auto apply = [months = sign * interval.months, wall = clock()](int64_t time) {
      const Moment at = wall.at(time);
      const int64_t next_day = std::min(first_day_of_month(at.months() + months) + at.date.day,
                                        first_day_of_month(at.months() + months + 1));
      return saturated((Int128{next_day - 1} * wall.per_day) + at.micros);
    };
    return is_date ? add(type_, apply) && cast_time(types::timestamp())
                   : add_repeating(type_, Period::kDay, apply);
  }

  bool bucket(Int128 width) {
    const int64_t origin = days_from_civil({2000, 1, 3}) * kMicrosPerDay;
    return width > 0 && is_timestamp(type_) && add(type_, [=](int64_t time) {
             return saturated(time - floor_mod<Int128>(Int128{time} - origin, width));
           });
  }

  bool with_text(const Call& call, const std::string& text) {
    if (call.name == "strftime") return print(text);
    if (call.position != 1) return false;
    if (call.name == "date_part" || call.name == "datepart") return part(to_lower(text));
    if (call.name == "timezone")
      return is_timestamp(type_) && cast_time(is_instant() ? types::timestamp() : types::timestamptz());
    const std::optional<Period> period = period_named(to_lower(text));
    return (call.name == "date_trunc" || call.name == "datetrunc") && period && truncate(*period);
  }

  bool truncate(Period period) {
    // For these, ICU does not go by the wall clock alone.
    if (is_outside_utc() && (period < Period::kHour || period == Period::kQuarter)) return false;
    const Type result = is_instant() ? type_ : types::timestamp();
    to_wall_clock();
    add(type_, [period, clock = clock()](int64_t time) { return clock.start_of(period, time); });
    return cast_time(result);
  }

  bool print(const std::string& text) {
    const std::optional<TimeFormat> format = TimeFormat::parse(text);
    if (!format) return false;
    to_wall_clock();
    const WallClock wall = clock();
    const auto apply = [format = *format, wall](int64_t time) { return format.print(wall.at(time)); };
    if (!format->keeps_order()) return add_repeating(types::string(), format->finest(), apply);
    return add(types::string(), apply,
               [wall](int64_t time) { return wall.next_of({0, 10'000, 100'000, 1'000'000}, time); });
  }

  bool part(const std::string& name) {
    if (name == "dayname" || name == "monthname") return print(name == "dayname" ? "%A" : "%B");
    if (name == "year") return year();
    if (name.starts_with("epoch")) return epoch(name);
    const auto* const found = std::ranges::find_if(kDateParts, [&](const DatePart& known) {
      return known.names.find(" " + name + " ") != std::string_view::npos;
    });
    if (found == kDateParts.end()) return false;
    to_wall_clock();
    return add_repeating(types::int64(), found->cycle,
                         [of = found->of, wall = clock()](int64_t time) { return of(wall.at(time)); });
  }

  bool year() {
    const bool counts_by_era = is_instant();  // For ICU, the year before 1 is 1 again.
    to_wall_clock();
    const WallClock wall = clock();
    if (!counts_by_era) return add(types::int64(), [wall](int64_t time) { return wall.at(time).date.year; });
    const auto apply = [wall](int64_t time) {
      const int64_t year = wall.at(time).date.year;
      return year > 0 ? year : 1 - year;
    };
    return add(types::int64(), apply, [wall](int64_t time) { return wall.next_of({1}, time); });
  }

  bool epoch(const std::string& name) {
    const bool is_date = type_.kind() == TypeKind::kDate;
    if (name == "epoch_us") return multiply(types::int64(), is_date ? kMicrosPerDay : 1);
    if (name == "epoch_ms" && is_date) return multiply(types::int64(), kMicrosPerDay / 1000);
    if (name == "epoch_ms") return add(types::int64(), [](int64_t time) { return time / 1000; });
    if (name != "epoch") return false;
    if (is_date)
      return add(types::float64(), [](int64_t days) { return static_cast<double>(days) * 86'400; });
    if (!is_instant())
      return add(types::float64(), [](int64_t time) { return static_cast<double>(time) / 1e6; });
    return add(types::float64(), [](int64_t time) {  // ICU rounds twice.
      return (static_cast<double>(floor_div<int64_t>(time, 1000)) / 1e3) +
             (static_cast<double>(floor_mod<int64_t>(time, 1000)) / 1e6);
    });
  }

  std::vector<Term::Step>& steps_;
  Type& type_;
  const TimeZone& zone_;
};

/// How many of a string's first characters the call keeps; 0 if it does something else.
size_t prefix_length_of(const Call& call) {
  if (const std::optional<Transform> transform = ordered_transform_of(call)) return transform->parameter;
  const std::vector<Value>& arguments = call.arguments;
  const bool is_prefix = call.name == "left" ? arguments.size() == 1
                                             : (call.name == "substr" || call.name == "substring") &&
                                                   arguments.size() == 2 && arguments[0] == Value(1);
  if (!is_prefix || call.position != 0 || call.interval || !arguments.back().is_integer()) return 0;
  return static_cast<size_t>(std::max<int64_t>(arguments.back().as_integer(), 0));
}

}  // namespace

std::optional<Term> Term::then(const Call& call, const TimeZone& zone) const {
  Term result = *this;
  if (column_.type.kind() == TypeKind::kString) {
    const size_t length = prefix_length_of(call);
    result.prefix_length_ = is_column() ? length : std::min(length, prefix_length_);
    return length > 0 ? std::optional(std::move(result)) : std::nullopt;
  }
  if (!StepWriter(result.steps_, result.type_, zone).write(call)) return std::nullopt;
  if (at_infinity_[0].is_null()) return result;
  // An infinite time stays so, and has no parts.
  result.at_infinity_ = Term(Field{.type = result.type_}).at_infinity_;
  if (call.name == "strftime") result.at_infinity_ = {"-infinity", "infinity"};
  return result;
}

}  // namespace bergy
