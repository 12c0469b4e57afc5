#include "base/time/calendar.h"

#include <chrono>

namespace bergy {
namespace {

// The calendar repeats every 400 years, so any date can be moved into the range that std::chrono has.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146097;

}  // namespace

CivilDate civil_from_days(int64_t days_since_1970) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(floor_mod(days_since_1970, kDaysPerCycle)))};
  return {
      .year = static_cast<int>(date.year()) + (floor_div(days_since_1970, kDaysPerCycle) * kYearsPerCycle),
      .month = static_cast<int>(static_cast<unsigned>(date.month())),
      .day = static_cast<int>(static_cast<unsigned>(date.day()))};
}

int64_t days_from_civil(CivilDate date) {
  const std::chrono::year year(static_cast<int>(floor_mod(date.year, kYearsPerCycle)));
  const std::chrono::sys_days day = year / date.month / date.day;
  return day.time_since_epoch().count() + (floor_div(date.year, kYearsPerCycle) * kDaysPerCycle);
}

}  // namespace bergy
