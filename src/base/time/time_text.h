// Reads dates, times and zones as ISO 8601 or people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "bergy/value.h"

namespace bergy {

/// A date, a time of day or both, as they were written.
struct WrittenTime {
  /// Since 1970. Zero for a time of day alone.
  int64_t days = 0;
  /// A whole day for `24:00`.
  int64_t nanos_of_day = 0;
  /// Whether digits past the nanoseconds, not all of them zeros, were cut off.
  bool is_cut = false;
  /// Seconds ahead of UTC, if an offset or a zone's name was given.
  std::optional<int64_t> offset_seconds;

  /// Since 1970 on the wall clock, which leaves the offset out.
  Int128 local_nanos() const;
  /// Since 1970 in UTC, which a time without an offset is taken to be in.
  Int128 utc_nanos() const;
};

/// A date with an optional time and zone, in any form of ISO 8601. It also takes what people type: a space
/// for the `T`, slashes, single digits, `(BC)`, and a zone's name such as `Europe/Oslo`. A year has four
/// digits or more, so `02-03-26` is nothing.
std::optional<WrittenTime> read_date_and_time(std::string_view text);

/// The same for a time of day alone.
std::optional<WrittenTime> read_time_of_day(std::string_view text);

}  // namespace bergy
