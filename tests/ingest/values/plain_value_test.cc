// Values and JSON rows that are read by their shape give what the general rules give.
#include "ingest/values/plain_value.h"

#include <charconv>
#include <random>

#include "base/shortcuts.h"
#include "ingest/input_fixture.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

class PlainValues : public InputTest {
 protected:
  ~PlainValues() override { disable_shortcuts(""); }

  size_t below(size_t count) { return random_() % count; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  std::string digits(size_t count) {
    const std::string alphabet = one_of({"0123456789", "0123456789", "09", "19", "50"});
    std::string text;
    while (text.size() < count) text += alphabet[below(alphabet.size())];
    return text;
  }

  std::string number() {
    if (below(12) == 0)
      return one_of({"2147483647", "2147483648", "-2147483649", "9223372036854775807", "9223372036854775808",
                     "-9223372036854775808", "9007199254740993", "16777217", "-0", "-0.0", "1.234", "0.234",
                     "1e3"});
    const std::string whole = digits(1 + below(below(3) == 0 ? 20 : 4));
    return one_of({"", "", "-"}) + whole +
           (below(2) == 0 ? "" : "." + digits(1 + below(below(3) == 0 ? 19 : 3)));
  }

  std::string moment() {
    std::string date = one_of({"2024-", "2026-", "1969-", "0000-", "9999-", "2262-"}) +
                       one_of({"02-29", "02-28", "12-31", "04-30", "01-01", "04-11", "04-31", "13-01"});
    if (below(4) == 0) return date;
    return date + one_of({" ", "T"}) +
           one_of({"00:00:00", "23:59:59", "12:34:56", "01:02:03", "24:00:00", "10:60:00"}) +
           (below(2) == 0 ? "" : "." + digits(1 + below(7))) +
           one_of({"", "", "Z", "+00", "-00:00", "+05:30", "-17:59", "+18", "+19", "+0100"});
  }

  /// Now and then.
  std::string damaged(std::string text, std::string_view alphabet, size_t one_in) {
    if (below(one_in) != 0) return text;
    return text.replace(below(text.size()), below(2), below(3) == 0 ? 0 : 1,
                        alphabet[below(alphabet.size())]);
  }

  std::string json_value(int depth) {
    switch (below(depth < 2 ? 8 : 6)) {
      case 0: return one_of({"null", "true", "false", "NaN", "-Infinity"});
      case 1:
      case 2: return std::to_string(below(3000)) + one_of({"", ".5", "e2"});
      case 3: return '"' + moment() + '"';
      case 4:
      case 5:
        return '"' + one_of({"", "a", "more than sixteen bytes, é]"}) +
               one_of({"", "", R"(\")", R"(\\)", R"(\u00e9\n)", R"(\ud83d\ude00)"}) + one_of({"", "}"}) + '"';
      case 6:
        return below(3) == 0 ? "[]" : "[" + json_value(depth + 1) + one_of({"", ",1", ", \"x\"", " "}) + "]";
      default: return "{\"k\":" + json_value(depth + 1) + "}";
    }
  }

  /// Returns what the user sees: rows or the error, notes and warnings.
  std::string same_on_and_off(const std::function<std::string()>& read) {
    const auto outcome = [&](std::string_view off) {
      disable_shortcuts(off);
      warnings.clear();
      notes.clear();
      std::string text;
      try {
        text = read();
      } catch (const InvalidInputError& error) {
        text = std::string("error: ") + error.what();
      }
      return text + "\n" + notes + "\n" + join(warnings, "\n");
    };
    const std::string expected = outcome("single_pass_load");
    EXPECT_EQ(outcome(""), expected);
    return expected;
  }

 private:
  std::mt19937_64 random_{19};
};

TEST_F(PlainValues, DoublesAreRoundedAsTheLibraryRoundsThem) {
  int surviving = 0;
  for (int turn = 0; turn < 200'000; ++turn) {
    const size_t whole = 1 + below(18);
    const std::string text = one_of({"", "-"}) + digits(whole) + "." + digits(1 + below(19 - whole));
    const PlainValue plain = scan_plain(text);
    if (plain.form == PlainValue::Form::kNone) continue;
    double expected = 0;
    std::from_chars(text.data(), text.data() + text.size(), expected);
    ASSERT_EQ(to_double(plain), expected) << text;
    if (!surely_survives_as_double(plain)) continue;
    ASSERT_TRUE(survives_as_double(text, *scan_number(text))) << text;
    surviving += text.size() > 17 ? 1 : 0;
  }
  EXPECT_GT(surviving, 1000);
}

TEST_F(PlainValues, TypesValuesNotesAndRefusalsAreThoseOfTheGeneralRules) {
  const std::vector<std::string> number_types{"int",          "long",           "float",       "double",
                                              "decimal(5,2)", "decimal(38,20)", "decimal(3,3)"};
  const std::vector<std::string> time_types{"date", "timestamp", "timestamptz", "timestamp_ns",
                                            "timestamptz_ns"};
  int refused = 0;
  constexpr int kTurns = 2500;
  for (int turn = 0; turn < kTurns && !HasFailure(); ++turn) {
    const bool has_numbers = below(2) == 0;
    const std::string shape = one_of({",", ";", "json", "json strings"});
    const bool is_json = shape.size() > 1;
    options = {};
    options.format = is_json ? InputFormat::kJson : InputFormat::kCsv;
    if (below(4) == 0) options.decimal_mark = one_of({".", ","})[0];
    if (below(8) == 0) options.null = {one_of({"0", "true", "2024-02-29"})};
    if (!is_json) options.header_line = 1;
    std::string text = is_json ? "" : "k" + shape + "x\n";
    for (size_t rows = 1 + below(2); rows > 0; --rows) {
      std::string value = damaged(has_numbers ? number() : moment(), "0-.: x", 12);
      if (below(16) == 0) value = one_of({"true", "false", "null", "NA"});
      if (shape == "json strings" || (is_json ? !has_numbers : below(4) == 0)) value = '"' + value + '"';
      text += is_json ? "{\"k\":1,\"x\":" + value + "}\n" : "1" + shape + value + "\n";
    }
    const std::string type =
        one_of(below(8) == 0 ? std::vector<std::string>{"string", "boolean", "time", "long", "date"}
                             : (has_numbers ? number_types : time_types));
    SCOPED_TRACE(type + " from " + text);
    refused +=
        same_on_and_off([&] { return read_into("k long|x " + type, text); }).starts_with("error") ? 1 : 0;
    same_on_and_off([&] { return infer(text, 3); });
  }
  EXPECT_GT(refused, kTurns / 10);
  EXPECT_LT(refused, kTurns * 9 / 10);
}

TEST_F(PlainValues, AJsonRowLikeTheLastIsReadAsAnyOther) {
  options.format = InputFormat::kJson;
  options.rejects = folder / "bad.csv";
  options.reword = [](std::string_view message) { return std::string(message); };
  for (int turn = 0; turn < 40 && !HasFailure(); ++turn) {
    const std::string space = one_of({"", " "});
    std::string text;
    for (int row = 0; row < 500; ++row) {
      const std::string line = formatted(R"({{"a":{0}{1},{0}"b\u0062":{{"c":{2}{0}}},"d":{3}}})", space,
                                         json_value(1), json_value(2), json_value(below(8) == 0 ? 0 : 2));
      text += damaged(line, "\"\\,:[]{}0-.e u\t\x01\xff", 3) + "\n";
    }
    const std::string seen = same_on_and_off([&] {
      Rejects rejects(options);
      Input input = open(text, &rejects);
      const std::string rows = rows_of(input, {{.name = "a", .type = types::string()},
                                               {.name = "bb", .type = types::string()},
                                               {.name = "d", .type = types::string()}});
      EXPECT_GT(rejects.count(), 20);
      EXPECT_LT(rejects.count(), 250);
      return rows + test::read_file(options.rejects);
    });
    EXPECT_THAT(seen, HasSubstr("this is not valid JSON"));
  }
}

}  // namespace
}  // namespace bergy::ingest
