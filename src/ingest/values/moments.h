// Reads dates and times as people and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/time_text.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

/// A date, perhaps with a time of day and a zone.
struct Moment {
  int64_t days = 0;
  std::optional<int64_t> nanos_of_day;
  std::optional<int64_t> offset_seconds;
};

/// That time of day on the day `days`, where `24:00` starts the next.
Moment moment_of(const WrittenTime& time, int64_t days);

/// Takes dates that start with the year or name the month in English, and others if `spelling` says how.
std::optional<Moment> scan_moment(std::string_view text, const Spelling& spelling);
/// Whether it starts as a date does in some spelling. This is quicker than trying each.
bool may_be_date(std::string_view text);
/// Nanoseconds since midnight.
std::optional<int64_t> scan_time(std::string_view text);

/// From a spreadsheet's count of days, to the millisecond, which is all that it keeps.
/// Nothing for 29 February 1900, which it has and the calendar lacks, or outside the years 1 to 9999.
std::optional<Moment> serial_moment(double serial, bool counts_from_1904);

/// Advice for a date that `spelling` is not enough to read, such as `01/02/2024`; nothing for other text.
std::optional<std::string> date_advice(std::string_view text, const Spelling& spelling);

}  // namespace bergy::ingest
