// Time zones by Java's names and rules, and dates and times as Spark's casts read and write them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/calendar.h"

namespace bergy::sql::spark {

/// Instants and local times are both in microseconds since 1970.
class Zone {
 public:
  /// A region such as `Europe/Oslo`, or an offset such as `+02:00`. Throws if it is neither.
  explicit Zone(std::string_view name);
  static std::optional<Zone> find(std::string_view name);

  int64_t offset_at(int64_t instant) const;
  int64_t to_local(int64_t instant) const;
  /// A time that the clocks skip moves forward. One that they repeat is the earlier, unless the later has the
  /// `preferred` offset.
  int64_t to_instant(int64_t local, std::optional<int64_t> preferred = std::nullopt) const;

 private:
  struct Rules;
  Zone() = default;

  int64_t fixed_offset_ = 0;
  std::shared_ptr<const Rules> rules_;
};

inline int64_t day_of(int64_t micros) { return floor_div(micros, kMicrosPerDay); }
int days_in_month(int64_t year, int month);
/// Nothing if there is no such day.
std::optional<int64_t> days_of_date(int64_t year, int64_t month, int64_t day);
/// A day that the month lacks becomes its last.
int64_t plus_months(int64_t days, int64_t months);
/// Throws if that is out of range.
int64_t micros_at(int64_t day, int64_t micros_of_day = 0);

struct ParsedTime {
  int64_t local = 0;
  std::optional<Zone> zone;
};
std::optional<int64_t> parse_date(std::string_view text);
std::optional<ParsedTime> parse_timestamp(std::string_view text);
std::string date_text(int64_t days);
std::string timestamp_text(int64_t local);

}  // namespace bergy::sql::spark
