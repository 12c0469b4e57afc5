#include "bergy/spec/values.h"

#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/value_text.h"
#include "support/errors.h"

namespace bergy {
namespace {

std::string bytes(std::string_view hex) { return from_hex(hex).value(); }

std::string repeat(std::string_view text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

Value transformed(std::string_view transform, std::string_view text, const Type& type) {
  return apply_transform(Transform::parse(transform), parse_value(text, type), type);
}

TEST(Bucket, HashesAsTheSpecificationLists) {
  const std::vector<std::tuple<Type, std::string, int32_t>> cases = {
      {types::int32(), "34", 2017239379},
      {types::int64(), "34", 2017239379},
      {types::decimal(9, 2), "14.20", -500754589},
      {types::date(), "2017-11-16", -653330422},
      {types::time(), "22:31:08", -662762989},
      {types::timestamp(), "2017-11-16T22:31:08", -2047944441},
      {types::timestamp(), "2017-11-16T22:31:08.000001", -1207196810},
      {types::timestamptz(), "2017-11-16T14:31:08-08:00", -2047944441},
      {types::timestamp_ns(), "2017-11-16T22:31:08.000001001", -1207196810},
      {types::timestamptz_ns(), "2017-11-16T14:31:08.000001001-08:00", -1207196810},
      {types::string(), "iceberg", 1210000089},
      {types::uuid(), "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
      {types::fixed(4), "00010203", -188683207},
      {types::binary(), "00010203", -188683207},
      {types::decimal(9, 2), "-1.28", 267099677},
      {types::decimal(9, 2), "-0.01", -43192051},
      {types::decimal(9, 2), "1.28", 1544076949},
      {types::decimal(9, 2), "0", 1364076727},
  };
  for (const auto& [type, text, hash] : cases) {
    EXPECT_EQ(transformed("bucket[2147483647]", text, type).as_integer(), hash & INT32_MAX) << text;
  }
  EXPECT_EQ(transformed("bucket[16]", "-1.28", types::decimal(9, 2)).as_integer(), 13);
}

TEST(TimeTransforms, RoundDownBefore1970AndIgnoreZones) {
  const std::vector<std::pair<std::string, std::vector<int64_t>>> cases = {
      {"1969-12-31 23:59:59.999999", {-1, -1, -1, -1}},
      {"1969-01-01 00:00:00", {-1, -12, -365, -8760}},
      {"1970-01-01 00:00:00", {0, 0, 0, 0}},
      {"2023-12-31 20:00:00", {53, 647, 19722, 473348}},
  };
  for (const Type& type : {types::timestamp(), types::timestamptz(), types::timestamp_ns()}) {
    for (const auto& [text, expected] : cases) {
      std::vector<int64_t> actual;
      for (const char* name : {"year", "month", "day", "hour"})
        actual.push_back(transformed(name, text, type).as_integer());
      EXPECT_EQ(actual, expected) << text << " as " << type.to_string();
    }
  }
  EXPECT_EQ(transformed("month", "0001-01-01", types::date()).as_integer(), -1969 * 12);
  EXPECT_EQ(transformed("year", "+100000-03-01", types::date()).as_integer(), 98030);
}

TEST(Truncate, RoundsDownAndCountsCharacters) {
  EXPECT_EQ(transformed("truncate[10]", "1", types::int32()), Value(0));
  EXPECT_EQ(transformed("truncate[10]", "-1", types::int64()), Value(-10));
  EXPECT_EQ(transformed("truncate[50]", "10.65", types::decimal(5, 2)), Value(Decimal{1050, 2}));
  EXPECT_EQ(transformed("truncate[50]", "-0.05", types::decimal(5, 2)), Value(Decimal{-50, 2}));
  EXPECT_EQ(transformed("truncate[2]", "😀é中", types::string()), Value("😀é"));
  EXPECT_EQ(transformed("truncate[3]", "0102030405", types::binary()), Value(bytes("010203")));
  EXPECT_TRUE(transformed("void", "7", types::int32()).is_null());
}

TEST(Truncate, RefusesAResultOutsideTheType) {
  EXPECT_ERROR(transformed("truncate[10000]", "-2147483648", types::int32()), InvalidInputError,
               "out of range");
  EXPECT_ERROR(transformed("truncate[10]", "-9223372036854775808", types::int64()), InvalidInputError,
               "out of range");
  EXPECT_ERROR(transformed("truncate[50]", "-999.99", types::decimal(5, 2)), InvalidInputError,
               "out of range");
  EXPECT_ERROR(Transform::parse("bucket[0]"), InvalidInputError, "between 1 and");
}

TEST(BinaryForm, UsesTheShortestDecimalAndDecodesByLength) {
  EXPECT_EQ(to_hex(decimal_to_bytes(-128)), "80");
  EXPECT_EQ(to_hex(decimal_to_bytes(128)), "0080");
  EXPECT_EQ(to_hex(decimal_to_bytes(0)), "00");
  EXPECT_EQ(to_hex(decimal_to_bytes(-1, 5)), "ffffffffff");
  EXPECT_TRUE(decimal_from_bytes(decimal_to_bytes(1 - power_of_ten(38))) == 1 - power_of_ten(38));
  EXPECT_EQ(from_bytes(bytes("feffffff"), types::int64()), Value(-2));
  EXPECT_EQ(from_bytes(bytes("cdcccc3d"), types::float64()), Value(0.10000000149011612));
  EXPECT_EQ(from_bytes(bytes("01000000"), types::timestamp()), Value(kMicrosPerDay));
  EXPECT_EQ(from_bytes(bytes("01000000"), types::date()), Value(1));
  EXPECT_TRUE(from_bytes(to_bytes(kMicrosPerDay, types::timestamp()), types::date()).is_null());
  EXPECT_TRUE(from_bytes(bytes("010203"), types::int64()).is_null());
}

TEST(Bounds, AreTruncatedByCharacterAndRoundedUp) {
  const auto upper = [](const std::string& text) { return truncate_upper_bound(text, types::string(), 16); };
  EXPECT_EQ(truncate_lower_bound(repeat("é", 17), types::string(), 16), Value(repeat("é", 16)));
  EXPECT_EQ(upper(repeat("é", 17)), Value(repeat("é", 15) + "ê"));
  EXPECT_EQ(upper(repeat("é", 16)), Value(repeat("é", 16)));
  EXPECT_EQ(upper(repeat("\uD7FF", 17)), Value(repeat("\uD7FF", 15) + "\uE000"));
  EXPECT_EQ(upper(repeat("\x7F", 17)), Value(repeat("\x7F", 15) + "\u0080"));
  EXPECT_EQ(upper("a" + repeat("\U0010FFFF", 16)), Value("b"));
  EXPECT_TRUE(upper(repeat("\U0010FFFF", 17)).is_null());
  EXPECT_EQ(truncate_upper_bound(bytes("01ffff"), types::binary(), 2), Value(bytes("02")));
  EXPECT_TRUE(truncate_upper_bound(bytes("ffffff"), types::binary(), 2).is_null());
}

TEST(Values, OrderAsSqlAndGroupAsPartitions) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_TRUE(std::is_lt(compare("z", "é")) && std::is_lt(compare("é", "😀")));
  EXPECT_TRUE(std::is_gt(compare(nan, INFINITY)) && std::is_eq(compare(nan, -nan)));
  EXPECT_TRUE(std::is_eq(compare(-0.0, 0.0)) && std::is_lt(compare_bounds(-0.0, 0.0)));
  EXPECT_EQ(Value(nan), Value(-nan));
  EXPECT_EQ(ValueHash()(Value(nan)), ValueHash()(Value(-nan)));
  EXPECT_NE(Value(-0.0), Value(0.0));
  EXPECT_NE(Value(), Value("null"));
}

TEST(ValueText, ReadsWhatPeopleTypeAndWritesIso) {
  const std::vector<std::tuple<Type, std::string, std::string>> cases = {
      {types::timestamp(), "2021-01-26", "2021-01-26T00:00:00"},
      {types::timestamp(), "2021-1-26 8:10", "2021-01-26T08:10:00"},
      {types::timestamp(), "1969-12-31T23:59:59.5", "1969-12-31T23:59:59.5"},
      {types::timestamptz(), "2021-01-26 08:10:23 +0530", "2021-01-26T02:40:23+00:00"},
      {types::timestamptz(), "2021-01-26T08:10:23Z", "2021-01-26T08:10:23+00:00"},
      {types::timestamp_ns(), "2021-01-26 00:00:00.000000001", "2021-01-26T00:00:00.000000001"},
      {types::date(), "2024-02-29", "2024-02-29"},
      {types::date(), "-0044-03-15", "-0044-03-15"},
      {types::decimal(5, 2), "-.5", "-0.50"},
      {types::decimal(5, 2), "1.2E+2", "120.00"},
      {types::decimal(5, 2), "1.2300", "1.23"},
      {types::float32(), "0.1", "0.1"},
      {types::float64(), "-infinity", "-Infinity"},
      {types::uuid(), "F79C3E09-677C-4BBD-A479-3F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
  };
  for (const auto& [type, text, expected] : cases)
    EXPECT_EQ(to_text(parse_value(text, type), type), expected);
}

TEST(ValueText, RefusesWhatItWouldHaveToChange) {
  const std::vector<std::pair<Type, std::string>> cases = {
      {types::date(), "2023-02-29"},         {types::date(), "03/04/2024"},
      {types::date(), "2024-00-10"},         {types::time(), "24:00:00"},
      {types::int32(), "2147483648"},        {types::int32(), "1.5"},
      {types::decimal(5, 2), "1.234"},       {types::decimal(5, 2), "1000"},
      {types::fixed(2), "010203"},           {types::timestamp(), "2021-01-26 10:00:00+01:00"},
      {types::timestamp_ns(), "9999-01-01"}, {types::timestamp(), "2021-01-26 10:00:00.0000001"},
  };
  for (const auto& test : cases)
    EXPECT_ERROR(parse_value(test.second, test.first), InvalidInputError, test.second);
}

TEST(PartitionPath, IsJavasAndEscapesEveryValue) {
  const auto path = [](std::string_view transform, const Value& value, const Type& type) {
    const PartitionSpec spec{0, {{1, 1000, "p", Transform::parse(transform)}}};
    return partition_path(spec, std::vector<Field>{{1000, "p", type}}, std::vector<Value>{value});
  };
  EXPECT_EQ(path("hour", 492350, types::int32()), "p=2026-03-02-14");
  EXPECT_EQ(path("hour", -1, types::int32()), "p=1969-12-31-23");
  EXPECT_EQ(path("month", -1, types::int32()), "p=1969-12");
  EXPECT_EQ(path("identity", "a/b c", types::string()), "p=a%2Fb+c");
  EXPECT_EQ(path("identity", "../50%=é", types::string()), "p=..%2F50%25%3D%C3%A9");
  EXPECT_EQ(path("identity", "", types::string()), "p=");
  EXPECT_EQ(path("identity", Value(), types::string()), "p=null");
  EXPECT_EQ(path("identity", bytes("00ff"), types::binary()), "p=AP8%3D");
  EXPECT_LT(path("identity", repeat("é", 500), types::string()).size(), 255);
}

TEST(PartitionTerm, TakesSparksAndTrinosSpellings) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"region", "region"},
      {" HOURS( ts )", "hour(ts)"},
      {"date(ts)", "day(ts)"},
      {"bucket(16, id)", "bucket(16, id)"},
      {"Bucket(id, 16)", "bucket(16, id)"},
      {"truncate(2, `a,b`)", "truncate(2, a,b)"},
      {"`f(x)`", "f(x)"},
  };
  for (const auto& [text, expected] : cases) {
    const PartitionTerm term = PartitionTerm::parse(text);
    EXPECT_EQ(describe_transform(term.transform, term.column), expected);
  }
  EXPECT_ERROR(PartitionTerm::parse("week(ts)"), InvalidInputError, "cannot partition by 'week(ts)'");
  EXPECT_ERROR(PartitionTerm::parse("bucket(id)"), InvalidInputError, "bucket(N, c)");
}

}  // namespace
}  // namespace bergy
