#include "bergy/arrow/conform.h"

#include <arrow/compute/api.h>
#include <arrow/extension/bool8.h>

#include "support/errors.h"
#include "support/json_batches.h"

namespace bergy::data {
namespace {

using test::json_array;
using test::json_batch;
using TypePtr = std::shared_ptr<arrow::DataType>;
using Unit = arrow::TimeUnit;

ArrayPtr conform_to(const ArrayPtr& values, const Type& type) { return conform(values, {.type = type}, "c"); }

void expect_values(const ArrayPtr& given, const Type& type, const std::string& json) {
  const ArrayPtr actual = conform_to(given, type);
  EXPECT_TRUE(actual->ValidateFull().ok());
  EXPECT_TRUE(actual->Equals(json_array(to_arrow_type(type), json)))
      << given->type()->ToString() << " as " << type.to_string() << " gave " << actual->ToString();
}

struct Conversion {
  TypePtr from;
  std::string given;
  Type to;
  /// The values, or part of the error.
  std::string expected;
};

Type longs() { return types::list_of(types::int64()); }

TEST(Conform, TakesEveryLayoutAndEveryTypeThatKeepsTheValue) {
  const std::vector<Conversion> cases = {
      {arrow::int8(), "[-128, null]", types::int32(), "[-128, null]"},
      {arrow::uint64(), "[9223372036854775807]", types::int64(), "[9223372036854775807]"},
      {arrow::uint64(), "[18446744073709551615]", types::decimal(20, 0), R"(["18446744073709551615"])"},
      {arrow::int64(), "[7]", types::decimal(3, 2), R"(["7.00"])"},
      {arrow::float64(), "[3.0]", types::int32(), "[3]"},
      {arrow::float64(), "[19.9, 0.1, 1e9]", types::decimal(12, 2), R"(["19.90", "0.10", "1000000000.00"])"},
      {arrow::float64(), "[0.5, Inf]", types::float32(), "[0.5, Inf]"},
      {arrow::float16(), "[1.5]", types::float64(), "[1.5]"},
      {arrow::decimal256(50, 3), R"(["1.250"])", types::decimal(5, 2), R"(["1.25"])"},
      {arrow::decimal32(5, 1), R"(["-1.5"])", types::decimal(5, 2), R"(["-1.50"])"},
      {arrow::int64(), "[1152921504606846976]", types::float64(), "[1152921504606846976.0]"},
      {arrow::float64(), "[1152921504606846976.0]", types::decimal(19, 0), R"(["1152921504606847000"])"},
      {arrow::decimal128(18, 9), R"(["123456789.123456789"])", types::float64(), "[123456789.123456789]"},
      {arrow::decimal128(9, 8), R"(["0.00000001"])", types::string(), R"(["0.00000001"])"},
      {arrow::large_utf8(), R"(["é", null])", types::string(), R"(["é", null])"},
      {arrow::utf8_view(), R"(["longer than twelve bytes"])", types::string(),
       R"(["longer than twelve bytes"])"},
      {arrow::binary_view(), R"(["abc", null])", types::fixed(3), R"(["abc", null])"},
      {arrow::utf8(), R"(["12", null])", types::int32(), "[12, null]"},
      {arrow::utf8(), R"(["1970-01-02"])", types::date(), "[1]"},
      {arrow::utf8(), R"(["61616161-6161-6161-6161-616161616161"])", types::uuid(),
       R"(["aaaaaaaaaaaaaaaa"])"},
      {arrow::date64(), "[-86400000]", types::date(), "[-1]"},
      {arrow::date32(), "[1]", types::timestamp(), "[86400000000]"},
      {arrow::time32(Unit::SECOND), "[1]", types::time(), "[1000000]"},
      {arrow::timestamp(Unit::NANO), "[-1000, null]", types::timestamp(), "[-1, null]"},
      {arrow::timestamp(Unit::SECOND, "Asia/Kolkata"), "[1]", types::timestamptz_ns(), "[1000000000]"},
      {arrow::null(), "[null]", longs(), "[null]"},
      {arrow::utf8(), "[null]", types::unknown(), "[null]"},
      {arrow::large_list(arrow::int32()), "[[1, null], null, []]", longs(), "[[1, null], null, []]"},
      {arrow::list_view(arrow::int32()), "[[1], null, [2, 3]]", longs(), "[[1], null, [2, 3]]"},
      {arrow::fixed_size_list(arrow::int8(), 2), "[null, [1, 2]]", types::list_of(types::int64(), true),
       "[null, [1, 2]]"},
      {arrow::map(arrow::large_utf8(), arrow::int8()), R"([[["a", 1]], null, [["b", null]]])",
       types::map_of(types::string(), types::int32()), R"([[["a", 1]], null, [["b", null]]])"},
  };
  for (const auto& [from, given, to, expected] : cases) {
    expect_values(json_array(from, given), to, expected);
    // The same from the middle of a buffer.
    const ArrayPtr twice = unwrap(arrow::Concatenate({json_array(from, given), json_array(from, given)}));
    expect_values(twice->Slice(twice->length() / 2), to, expected);
  }
}

TEST(Conform, TakesADecimalOfNegativeScale) {
  const ArrayPtr hundreds =
      unwrap(json_array(arrow::decimal128(3, 0), R"(["12"])")->View(arrow::decimal128(3, -2)));
  expect_values(hundreds, types::int32(), "[1200]");
}

TEST(Conform, DecodesDictionariesAndRuns) {
  const ArrayPtr words = json_array(arrow::utf8_view(), R"(["a", null, "b"])");
  const std::string expected = R"(["b", null, "a", null])";
  expect_values(
      unwrap(arrow::DictionaryArray::FromArrays(json_array(arrow::int8(), "[2, 1, 0, null]"), words)),
      types::string(), expected);
  const ArrayPtr runs =
      unwrap(arrow::RunEndEncodedArray::Make(5, json_array(arrow::int32(), "[2, 3, 5]"), words));
  expect_values(runs->Slice(1), types::string(), R"(["a", null, "b", "b"])");
}

TEST(Conform, NamesTheValueThatWouldBeLost) {
  const std::vector<Conversion> cases = {
      {arrow::int64(), "[1, 2, 2147483648, 3]", types::int32(),
       "the value 2147483648 does not fit column 'c' of type int"},
      {arrow::int64(), "[9007199254740993]", types::float64(), "9007199254740993"},
      {arrow::int32(), "[1000]", types::decimal(5, 2), "1000"},
      {arrow::float64(), "[1.5]", types::int64(), "1.5"},
      {arrow::float64(), "[NaN]", types::int64(), "nan"},
      {arrow::float64(), "[1e300]", types::float32(), "1e+300"},
      {arrow::float64(), "[0.125]", types::decimal(5, 2), "0.125"},
      {arrow::decimal128(5, 3), R"(["1.001"])", types::decimal(5, 2), "1.001"},
      {arrow::decimal128(5, 1), R"(["1.5"])", types::int32(), "1.5"},
      // Rescaled, these two wrap around to numbers that fit.
      {arrow::decimal128(38, 0), R"(["4000000000000000000000000000000000000"])", types::decimal(38, 2),
       "4000"},
      {arrow::int64(), "[400000000]", types::decimal(38, 30), "400000000"},
      {arrow::uint64(), "[18446744073709551615]", types::float64(), "18446744073709551615"},
      {arrow::float64(), "[9223372036854775808.0]", types::int64(), "9.22337"},
      {arrow::duration(Unit::SECOND), "[1]", types::int64(), "cannot take"},
      {arrow::timestamp(Unit::NANO), "[1001]", types::timestamp(), "00.000001001"},
      {arrow::timestamp(Unit::SECOND), "[10000000000]", types::timestamp_ns(), "2286-11-20"},
      {arrow::timestamp(Unit::SECOND), "[1]", types::date(), "00:00:01"},
      {arrow::time64(Unit::MICRO), "[86400000000]", types::time(), "does not fit"},
      {arrow::utf8(), R"(["1", "x"])", types::int32(), "'x'"},
      {arrow::binary(), R"(["abc", "ab"])", types::fixed(3), "x'6162'"},
      {arrow::binary(), R"(["POINT"])", types::geometry(), "not WKB"},
      {arrow::int32(), "[1]", types::date(), "is of type date, and cannot take values of type int32"},
      {arrow::int32(), "[1]", types::unknown(), "cannot take"},
      {arrow::int32(), "[1]", longs(), "cannot take"},
      {arrow::utf8(), R"(["{}"])", types::variant(), "is a variant"},
      {to_arrow_type(types::variant()), R"([["", "{}"]])", types::variant(), "not in the variant encoding"},
      {arrow::list(arrow::float64()), "[[1.5]]", longs(), "column 'c.element'"},
      {arrow::list(arrow::int32()), "[[null]]", types::list_of(types::int32(), true),
       "'c.element' is required"},
  };
  for (const Conversion& bad : cases) {
    EXPECT_ERROR(conform_to(json_array(bad.from, bad.given), bad.to), InvalidInputError, bad.expected);
  }
}

TEST(Conform, ChecksWhatArrowTypesOnlyPromise) {
  const auto strings = [](const std::vector<std::string>& values) {
    arrow::StringBuilder builder;
    check(builder.AppendValues(values));
    return unwrap(builder.Finish());
  };
  EXPECT_ERROR(conform_to(strings({"ok", "\xff"}), types::string()), InvalidInputError, "x'ff'");
  EXPECT_ERROR(conform_to(strings({"\xc3", "\xa9"}), types::string()), InvalidInputError, "not valid UTF-8");
  const ArrayPtr wide =
      unwrap(json_array(arrow::decimal128(9, 0), R"(["1000"])")->View(arrow::decimal128(3, 0)));
  EXPECT_ERROR(conform_to(wide, types::decimal(3, 0)), InvalidInputError, "1000");
}

TEST(Conform, RefusesAnExtensionWhoseValuesAreNotWhatItStores) {
  const auto marked = [](const TypePtr& storage, const std::string& extension) {
    return arrow::field("c", storage, arrow::key_value_metadata({"ARROW:extension:name"}, {extension}));
  };
  const auto schema_of = [](const Type& type) { return Schema{{{.id = 1, .name = "c", .type = type}}}; };
  const auto months = marked(arrow::int64(), "pandas.period");
  EXPECT_ERROR(conform(*json_batch({months}, "[672]"), schema_of(types::string())), UnsupportedError,
               "column 'c' has the type pandas.period");
  EXPECT_ERROR(conform_to(json_array(arrow::list(months), "[[672]]"), longs()), UnsupportedError, "'c.c'");
  EXPECT_ERROR(from_arrow_field(*months), UnsupportedError, "pandas.period");
  EXPECT_TRUE(
      conform(*json_batch({marked(arrow::utf8(), "my.label")}, R"(["a"])"), schema_of(types::string()))
          ->Equals(*json_batch(schema_of(types::string()), R"(["a"])")));
  expect_values(
      arrow::ExtensionType::WrapArray(arrow::extension::bool8(), json_array(arrow::int8(), "[2, 0]")),
      types::boolean(), "[true, false]");
}

TEST(Conform, IgnoresWhatLiesUnderANullStruct) {
  const Type type = types::struct_of({{.name = "x", .type = types::int32(), .required = true}});
  const auto second_only = json_array(arrow::int8(), "[null, 0]")->null_bitmap();
  const auto with = [&](const std::string& values) {
    return unwrap(
        arrow::StructArray::Make({json_array(arrow::int64(), values)}, {std::string("x")}, second_only));
  };
  EXPECT_EQ(conform_to(with("[99999999999, 1]"), type)->null_count(), 1);
  EXPECT_EQ(conform_to(with("[null, 1]"), type)->null_count(), 1);
  EXPECT_ERROR(conform_to(with("[1, null]"), type), InvalidInputError, "'c.x' is required");
}

Schema people() {
  const Type place =
      types::struct_of({{.id = 5, .name = "city", .type = types::string(), .write_default = "Oslo"},
                        {.id = 6, .name = "zip", .type = types::int32()}});
  return {{{.id = 1, .name = "id", .type = types::int64(), .required = true},
           {.id = 2, .name = "level", .type = types::int32(), .initial_default = 1, .write_default = 7},
           {.id = 3, .name = "note", .type = types::string()},
           {.id = 4, .name = "home", .type = place, .write_default = Value(Value::List())}}};
}

TEST(Conform, MatchesByNameAndFillsWriteDefaults) {
  const auto id = arrow::field("ID", arrow::int32());
  const auto home = arrow::field("home", arrow::struct_({arrow::field("zip", arrow::int8())}));
  EXPECT_TRUE(conform(*json_batch({home, id}, "[[5], 1]"), people())
                  ->Equals(*json_batch(people(), R"([1, 7, null, ["Oslo", 5]])")));
  EXPECT_TRUE(conform(*json_batch({id, arrow::field("level", arrow::int32())}, "[1, null]"), people())
                  ->Equals(*json_batch(people(), R"([1, null, null, ["Oslo", null]])")));
}

TEST(Conform, RefusesColumnsThatAreUnknownRepeatedOrMissing) {
  const auto conform_columns = [](const std::string& first, const std::string& second) {
    conform(
        *json_batch({arrow::field(first, arrow::int32()), arrow::field(second, arrow::int32())}, "[1, 2]"),
        people());
  };
  EXPECT_ERROR(conform_columns("id", "levle"), InvalidInputError, "did you mean 'level'");
  EXPECT_ERROR(conform_columns("id", "Id"), InvalidInputError, "'id' more than once");
  EXPECT_ERROR(conform_columns("level", "note"), InvalidInputError,
               "'id' is required (NOT NULL) and has no default");
}

}  // namespace
}  // namespace bergy::data
