// The one rule by which text becomes a value.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "bergy/spec/value_text.h"
#include "support/errors.h"

namespace bergy {
namespace {

void expect_all_mean(const std::string& expected, const Type& type,
                     const std::vector<std::string>& spellings) {
  for (const std::string& text : spellings)
    EXPECT_EQ(to_text(parse_value(text, type), type), expected) << text;
}

void expect_all_refused(const Type& type, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) EXPECT_ERROR(parse_value(text, type), InvalidInputError, text);
}

TEST(TextRule, TakesEveryFormOfAnIsoDate) {
  expect_all_mean("2026-05-06", types::date(),
                  {"2026-05-06", "20260506", "2026-126", "2026126", "2026-W19-3", "2026W193", "+002026-05-06",
                   "2026/5/6", "2026-05-06T00:00Z", "2026-05-05T24:00"});
  expect_all_mean("2021-01-03", types::date(), {"2020-W53-7"});
  expect_all_mean("2024-12-30", types::date(), {"2025-W01-1", "2024-365"});
  expect_all_mean("-0043-03-15", types::date(), {"-0043-03-15", "0044-03-15 (BC)"});
  expect_all_refused(types::date(), {"2026-02-29", "2026-366", "2026-000", "2025-W53-1", "2026-W00-1",
                                     "2026-W19-0", "2026-05", "2026", "02-03-26", "2026-05/06",
                                     "2026-05-06 junk", "2026-05-06 10:00", "2026-05-06T00:00+02:00"});
}

TEST(TextRule, TakesEveryFormOfAnIsoInstant) {
  expect_all_mean(
      "2026-05-06T07:30:00+00:00", types::timestamptz(),
      {"2026-05-06T07:30Z", "2026-05-06 07:30", "20260506T0730Z", "20260506T093000+0200",
       "2026-05-06T09:30+02", "2026-05-06T07,5Z", "2026-05-06T13+05:30", "2026-05-06t07:30:00,000z",
       "2026-W19-3T02:30\u221205:00", "2026-05-06 09:30:00 Europe/Oslo",
       "2026-05-06 07:30:00.000000000000 UTC", "2026-05-06 08:23:28+00:53:28"});
  expect_all_refused(types::timestamptz(),
                     {"soon", "2026-02-30 10:00:00", "2026-05-06 24:01", "2016-12-31T23:59:60Z",
                      "2026-05-06 07.30", "2026-05-06 07:30 PM", "2026-05-06 07:30 Mars/Olympus",
                      "2026-05-06 07:30:00.0000000001", "2026-05-06T"});
}

TEST(TextRule, TimesWithoutAZoneTakeNoOffsetButZero) {
  expect_all_mean("2026-03-02T14:00:00", types::timestamp(), {"2026-03-02T14:00Z", "2026-03-02 14:00:00+00"});
  expect_all_mean("07:08:00", types::time(), {"07:08", "T0708", "070800", "07:08Z"});
  EXPECT_ERROR(parse_value("2026-03-02 14:00:00+05:00", types::timestamp()), InvalidInputError,
               "has no zone");
  expect_all_refused(types::timestamp_ns(), {"2026-03-02 14:00 Europe/Oslo"});
  expect_all_refused(types::time(), {"07:08+02:00", "24:00", "12", "10:00 PM", "2026-03-02 14:00"});
}

TEST(TextRule, NumbersAreExact) {
  expect_all_mean("1000", types::int32(),
                  {"1000", "+1000.00", "1e3", "10000e-1", "1000." + std::string(50, '0')});
  expect_all_refused(types::int32(), {"2.5", "1e-1", "2147483648", "1e10", "", "-", "."});
  expect_all_mean("9007199254740993", types::int64(), {"9007199254740993.0"});
  expect_all_refused(types::decimal(5, 2), {"0.004", "1000"});
  expect_all_refused(types::float32(), {"1e40", "+-1"});
  expect_all_mean("true", types::boolean(), {"TRUE", "t", "Yes", "1"});
  expect_all_refused(types::boolean(), {"2", "maybe"});
}

}  // namespace
}  // namespace bergy
