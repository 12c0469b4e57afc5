// The types that new columns get, which must fit the next file too.
#include "ingest/input_fixture.h"

namespace bergy::ingest {
namespace {

using NewTypes = InputTest;

TEST_F(NewTypes, AJsonNumberIsALongOrADoubleUnlessThatLosesDigits) {
  const Cases cases{
      {"5", "long: 1;5;"},
      {"52.5", "double: 1.0;52.5;"},
      {"2.0", "double: 1.0;2.0;"},
      {"0.10000000000000001", "double: 1.0;0.1;"},
      {"9007199254740993", "long: 1;9007199254740993;"},
      {"9007199254740993.5", "decimal(18, 1): 1.0;9007199254740993.5;"},
      {"18446744073709551615", "decimal(38, 0): 1;18446744073709551615;"},
      {"1e999", "string: 1;1e999;"},
  };
  for (const auto& [number, expected] : cases)
    EXPECT_EQ(infer("{\"x\": 1}\n{\"x\": " + number + "}"), "x " + expected);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no type of numbers holds all its digits")));

  EXPECT_EQ(read_into("x double", R"({"x": 0.12345678901234567890123})"), "0.12345678901234568;");
  EXPECT_THAT(notes, HasSubstr("x: numbers with more digits than a double holds are rounded"));
  EXPECT_ERROR(read_into("x double", R"({"x": 9007199254740993})"), InvalidInputError, "lose digits");
}

TEST_F(NewTypes, AFieldWaitsForAValueAtAnyDepth) {
  EXPECT_EQ(
      infer(
          R"({"id": 1, "a": null, "b": {}, "c": [], "d": {"e": [{"f": null}]}, "g": {"h": 1, "i": []}, "j": ""})"),
      "id long|g struct<h: long>|j string: 1|[1]|;");
  EXPECT_THAT(notes, HasSubstr("a, b, c, d, g.i: no value yet"));
  EXPECT_EQ(infer("{\"a\": {}, \"b\": []}\n{\"a\": {\"x\": 1}, \"b\": [true]}"),
            "a struct<x: long>|b list<boolean>: [NULL]|[];[1]|[true];");
  EXPECT_EQ(read_into("id long", R"({"id": 1, "a": {"b": []}})"), "1;");
  EXPECT_ERROR(read_into("id long", R"({"id": 1, "a": {"b": [0]}})"), InvalidInputError,
               "`options.merge_schema`");
}

TEST_F(NewTypes, AGivenTypeMayBeForAFieldThatHasNotCome) {
  given_types = {{.name = "a", .type = types::date()},
                 {.name = "g.zip", .type = types::string()},
                 {.name = "items.element.price", .type = types::decimal(9, 2)},
                 {.name = "later.n", .type = types::int32()}};
  EXPECT_EQ(infer(R"({"a": null, "g": {"h": 1}, "items": [{"price": 1.5}]})"),
            "a date|g struct<h: long, zip: string>|items list<struct<price: decimal(9, 2)>>|later struct<n: "
            "int>: NULL|[1 NULL]|[[1.50]]|NULL;");
  EXPECT_THAT(notes, HasSubstr("g.zip, later.n: `options.types` names it"));
  given_types = {{.name = "items.price", .type = types::float64()}};
  EXPECT_ERROR(infer(R"({"items": [{"price": 1}]})"), InvalidInputError, "is element");
}

TEST_F(NewTypes, NewNestedFieldsAreReported) {
  Input input = open(R"({"s": {"a": 1, "b": [{"c": true}], "none": null}, "top": 1})");
  input.find_fields({{.name = "s", .type = types::struct_of({{.name = "a", .type = types::int32()}})}}, 2);
  EXPECT_THAT(input.notes(),
              ElementsAre(HasSubstr("s.none: no value yet"), "s.b: is added as list<struct<c: boolean>>"));
}

TEST_F(NewTypes, ObjectsGoIntoTextWithANote) {
  EXPECT_EQ(read_into("a string", R"({"a": {"b": 1}})"), R"({"b":1};)");
  EXPECT_THAT(notes, HasSubstr("a: objects and arrays are stored as JSON text"));
}

TEST_F(NewTypes, KeysThatDifferInCaseAreKeptApartOrRefused) {
  EXPECT_EQ(infer(R"({"words": {"the": 1, "The": 2}})"), R"(words string: {"the":1,"The":2};)");
  EXPECT_EQ(infer("{\"id\": 1}\n{\"ID\": 2}"), "id long: 1;2;");
  const std::string trade = R"({"e": "trade", "E": 17})";
  EXPECT_ERROR(infer(trade), InvalidInputError, "the keys 'e' and 'E' are one name, since letter case");
  EXPECT_THAT(warnings, ElementsAre());
  options.rename_keys = {{"E", "at"}};
  expect_table(trade + "\n{\"E\": 18}", "e string|at long", "trade|17;NULL|18;");
}

}  // namespace
}  // namespace bergy::ingest
