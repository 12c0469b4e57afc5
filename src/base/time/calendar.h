// Converts between days since 1970 and Gregorian dates, and holds the units of time.
#pragma once

#include <cstdint>

namespace bergy {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerHour = 3600 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;

/// Division that rounds down, also before 1970. The divisor is positive.
template <typename Integer>
constexpr Integer floor_div(Integer value, Integer divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

template <typename Integer>
constexpr Integer floor_mod(Integer value, Integer divisor) {
  const Integer remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

/// A day of the proleptic Gregorian calendar. Unlike std::chrono's, it reaches every Iceberg date.
struct CivilDate {
  int64_t year;
  int month;  // From 1.
  int day;    // From 1.

  bool operator==(const CivilDate&) const = default;
};

CivilDate civil_from_days(int64_t days_since_1970);
int64_t days_from_civil(CivilDate date);

}  // namespace bergy
