#include "ingest/input_fixture.h"

#include "base/formatted.h"

namespace bergy::ingest {
namespace {

using Spellings = InputTest;

TEST_F(Spellings, DatesAreReadAsTheirColumnProves) {
  for (const std::string_view dates : {
           "2026/03/04\n2026/12/25",
           "04/03/2026\n25/12/2026",
           "3/4/2026\n12/25/2026",
           "04.03.2026\n25.12.2026",
           "2026-03-04\n25-12-2026",
           "4 Mar 2026\n25-DEC-2026",
           "4th March 2026\n2026-Dec-25",
           "\"Wednesday, March 4, 2026\"\nDec. 25 2026",
       }) {
    expect_table("d\n" + std::string(dates), "d date", "2026-03-04;2026-12-25;");
  }
  expect_table("d\n1/1/2026", "d date", "2026-01-01;");
  expect_table("d;n\n04.03.2026;1", "d date|n long", "2026-03-04|1;");
  expect_table("a,b\n25/12/2026,04/03/2026", "a date|b date", "2026-12-25|2026-03-04;");
  EXPECT_THAT(notes, HasSubstr("a, b: dates have the day first"));
  expect_table("a,b\n25/12/2026,12/25/2026", "a date|b date", "2026-12-25|2026-12-25;");
  expect_table("t\n\"12/25/2026, 2:05:09\u202fPM\"\n3/4/2026 12:00am", "t timestamp",
               "2026-12-25T14:05:09;2026-03-04T00:00:00;");
  expect_table("t\n\"Wed, 04 Mar 2026 14:05:09 GMT\"", "t timestamptz", "2026-03-04T14:05:09+00:00;");
  expect_table("t\n2:05 PM", "t time", "14:05:00;");
  EXPECT_EQ(infer(R"({"o": {"d": ["04/03/2026", "25/12/2026"]}})").substr(0, 8), "o struct");
  EXPECT_THAT(notes, HasSubstr("o: dates have the day first"));
}

TEST_F(Spellings, NumbersAreReadAsTheirColumnProves) {
  for (const std::string_view text : {
           "n;x\n1234,50;a\n-5,25;b",
           "n;x\n1.234,50;a\n\u22125,25;b",
           "n\tx\n1\u00a0234,5\ta\n5,25-\tb",
           "n;x\n1.234,50 €;a\n-5,25 €;b",
           "n;x\n1'234.50;a\n-5.25;b",
           "n,x\n\"1,234.50\",a\n(5.25),b",
           "n,x\n\"$1,234.50\",a\n-$5.25,b",
           "n,x\n\"1.234,50\",a\n\"-5,25\",b",
       }) {
    expect_table(text, "n decimal(18, 2)|x string", "1234.50|a;-5.25|b;");
    EXPECT_THAT(notes, HasSubstr("n: numbers are written like"));
  }
  expect_table("n\n\"1,234\"\n\"12,34,567\"\n5", "n long", "1234;1234567;5;");
  expect_table("a;b\n1.234;0,5", "a long|b decimal(18, 1)", "1234|0.5;");
  expect_table("a;b\n52.5200;0,5", "a decimal(18, 4)|b decimal(18, 1)", "52.5200|0.5;");
  expect_table("a,b\n1.234,x", "a decimal(18, 3)|b string", "1.234|x;");
  EXPECT_EQ(read_into("n double|m long", R"({"n": "1,5", "m": "7"})"), "1.5|7;");
}

TEST_F(Spellings, ProofAtTheEndChangesHowTheStartIsRead) {
  std::string text = "n\tnote\n";
  for (int i = 0; i < 6000; ++i) text += formatted("1.234\t{:1000}\n", "x");
  options.ignore = {"note"};
  const std::string rows = read_into("n double", text + "0,5\tx\n");
  EXPECT_THAT(rows, testing::StartsWith("1234.0;"));
  EXPECT_THAT(rows, testing::EndsWith("1234.0;0.5;"));
}

TEST_F(Spellings, EachFileHasItsOwn) {
  test::write_file(folder / "us", "Paid On\n12/25/2026\n03/04/2026");
  test::write_file(folder / "uk", "paid_on\n25/12/2026\n03/04/2026");
  Input input(find_files({folder / "us", folder / "uk"}, local_file_io()), options, nullptr);
  EXPECT_EQ(rows_of(input, input.find_fields({}, 2)), "2026-12-25;2026-03-04;2026-12-25;2026-04-03;");
}

TEST_F(Spellings, FilesInDifferentCurrenciesDoNotShareAColumn) {
  test::write_file(folder / "us", "Amount Due\n$5.50");
  test::write_file(folder / "de", "amount_due\n€6.50");
  const auto both = [&] {
    return Input(find_files({folder / "us", folder / "de"}, local_file_io()), options, nullptr);
  };
  const std::string message = "de, line 2, column amount_due: '€6.50' is not in $";
  EXPECT_ERROR(both().find_fields({}, 2), InvalidInputError, message);
  Input as_numbers = both();
  EXPECT_ERROR(rows_of(as_numbers, {{.name = "amount_due", .type = types::float64()}}), InvalidInputError,
               message);
  Input as_text = both();
  EXPECT_EQ(rows_of(as_text, as_text.find_fields({}, 2, {{.name = "amount_due", .type = types::string()}})),
            "$5.50;€6.50;");
}

TEST_F(Spellings, AccountantsZerosAndPercentages) {
  expect_table("n\n\" $  1,200.50 \"\n $ -   \n$-\n", "n decimal(18, 2)", "1200.50;0.00;0.00;");
  const std::string shares = "p;x\n15%;a\n-0,5 %;b\n";
  EXPECT_ERROR(read_into("p double|x string", shares), InvalidInputError, "`options.percent`");
  options.percent = true;
  expect_table(shares, "p decimal(18, 3)|x string", "0.150|a;-0.005|b;");
}

TEST_F(Spellings, CodesThatLookLikeNumbersStayText) {
  for (const std::string values :
       {"192.168.100.200;10.100.200.255;", "123 456 789;987 654 321;", "(1);(2);", "1.2;1.100.200;",
        "+49 301 234;5;", "$5;€5;", "15%;3%;", "May;March 2026;", "NO;NO;", "T;N;"}) {
    std::string lines = values;
    std::ranges::replace(lines, ';', '\n');
    EXPECT_EQ(infer("x\n" + lines), "x string: " + values);
  }
  EXPECT_ERROR(read_into("x long", "x\n$5\n€5"), InvalidInputError, "several currencies");
}

TEST_F(Spellings, WhatCanBeReadInTwoWaysIsRefusedWithItsOption) {
  const std::vector<std::array<std::string, 3>> cases{
      {"x date", "x\n2026-01-01\n03/04/2026",
       "line 3, column x: '03/04/2026' may have the day or the month first; pass `options.date_order"},
      {"x date", "x\n25/12/2026\n26/12/2026\n12/27/2026",
       "line 4, column x: '12/27/2026' is not written in the same way as '25/12/2026' (line 2)"},
      {"x date|y date|z date", "x,y,z\n25/12/2026,12/25/2026,03/04/2026", "column z: '03/04/2026' may have"},
      {"x date", "x\n1/2/26", "has a year of two digits; pass `options.date_order"},
      {"x date", "x\n04-Mar-26", "`options.years_from"},
      {"x long|y string", "x,y\n\"1,234\",a",
       "'1,234' may have decimals or thousands; pass `options.decimal_mark"},
      {"x long|y string", "x;y\n12;a\n1.234;b", "line 3, column x: '1.234' may have decimals or thousands"},
      {"x double|y double", "x;y\n1,234;52.52", "'1,234' may have decimals or thousands"},
      {"x double|y string", "x;y\n1,5;a\n2.5;b", "is not written in the same way"},
  };
  for (const auto& [columns, text, message] : cases) {
    EXPECT_ERROR(infer(text), InvalidInputError, message);
    EXPECT_ERROR(read_into(columns, text), InvalidInputError, message);
  }
  EXPECT_ERROR(infer("x,y\n\"1,2\",a"), InvalidInputError, "may be a number or a list");
  EXPECT_EQ(read_into("x double|y string", "x,y\n\"1,2\",a"), "1.2|a;");
}

TEST_F(Spellings, OptionsSettleThem) {
  options = {{.date_order = DateOrder::kDayFirst, .decimal_mark = ','}};
  expect_table("d;n\n01/02/2026;1.234\n25.12.2026;-1 234,5\n", "d date|n decimal(18, 1)",
               "2026-02-01|1234.0;2026-12-25|-1234.5;");
  EXPECT_ERROR(infer("d\n12/25/2026"), InvalidInputError, "where `options.date_order` says");
  EXPECT_ERROR(read_as("double", "1.5"), InvalidInputError, "no number with the decimal mark ','");

  options = {{.date_order = DateOrder::kMonthFirst,
              .years_from = 1950,
              .decimal_mark = '.',
              .time_unit = TimeUnit::kMilliseconds}};
  expect_table("d;n\n1/2/49;1,234\n04-Mar-50;$1\n", "d date|n long", "2049-01-02|1234;1950-03-04|1;");
  EXPECT_EQ(read_as("timestamp", "-1"), "1969-12-31T23:59:59.999;");

  options = {{.time_unit = TimeUnit::kExcel}};
  EXPECT_EQ(read_into("d date|t timestamp", "d;t\n46085;46085,5869097222"),
            "2026-03-04|2026-03-04T14:05:09;");
  EXPECT_ERROR(read_as("date", "60"), InvalidInputError, "out of range");
}

TEST_F(Spellings, Booleans) {
  for (const std::string_view words : {"TRUE\nFalse", "yes\nNo", "Y\nN", "t\nf", "WAHR\nFALSCH"}) {
    expect_table("b\n" + std::string(words), "b boolean", "true;false;");
  }
  EXPECT_EQ(read_into("b boolean", "b\n1\n0\non"), "true;false;true;");
}

TEST_F(Spellings, TheUsualWordsAreNullExceptInText) {
  for (const std::string word : {"NULL", "null", "NA", "n/a", "#N/A", "None", "\\N"}) {
    const std::string text = formatted("n,d,s\n1,2026-03-04,x\n{0},\"{0}\",{0}!\n2,,{0}\n", word);
    Input input = open(text);
    const std::vector<Field> fields = input.find_fields({}, 2);
    EXPECT_EQ(fields[0].type, types::int64());
    EXPECT_EQ(rows_of(input, fields), formatted("1|2026-03-04|x;NULL|NULL|{0}!;2|NULL|{0};", word));
    EXPECT_THAT(notes, HasSubstr(formatted("n, d: '{}' is NULL", word)));
    EXPECT_THAT(notes, HasSubstr(formatted("s: '{0}' is kept as text; `options.null = '{0}'`", word)));
  }
  options.null = {"-999"};
  EXPECT_EQ(read_into("n long", "n\n-999\n\"-999\""), "NULL;-999;");
  EXPECT_ERROR(read_into("n long", "n\nNA"), InvalidInputError, "not a valid long");
}

TEST_F(Spellings, AJsonStringIsNullOnlyIfChosenAndKeepsItsZeros) {
  for (const char* text : {R"({"n": "N/A"})", R"({"n": ""})", R"({"n": "007"})"})
    EXPECT_ERROR(read_into("n long", text), InvalidInputError, "does not fit the type long");
  EXPECT_EQ(infer("{\"n\": 1}\n{\"n\": \"N/A\"}\n{\"n\": \"\"}"), "n string: 1;N/A;;");
  options.null = {"N/A", ""};
  EXPECT_EQ(infer("{\"n\": 1}\n{\"n\": \"N/A\"}\n{\"n\": \"\"}"), "n long: 1;NULL;NULL;");
}

TEST_F(Spellings, TwoSpellingsOfAKeyAreTwoColumnsOnlyInOneObject) {
  EXPECT_EQ(infer("{\"userId\": 1}\n{\"user_id\": 2}"), "userId long: 1;2;");
  EXPECT_EQ(infer("{\"userId\": 1}\n{\"user_id\": 2, \"userId\": 3}"),
            "userId long|user_id long: 1|NULL;3|2;");
}

TEST_F(Spellings, AStrayValueMakesTextWithAWarning) {
  EXPECT_EQ(infer("x\n1\n2\n-\n"), "x string: 1;2;-;");
  EXPECT_THAT(warnings, ElementsAre(testing::AllOf(HasSubstr("'-'"), HasSubstr("line 4"),
                                                   HasSubstr("`options.null`"))));
}

TEST_F(Spellings, SpacesAroundTextStayUnlessAsked) {
  expect_table("a,b\n x ,1\n", "a string|b long", " x |1;");
  EXPECT_THAT(notes, HasSubstr("`options.trim`"));
  options.trim = true;
  expect_table("a,b\n x ,1\n", "a string|b long", "x|1;");
  EXPECT_EQ(infer(R"({"a": " x "})"), "a string: x;");
}

TEST_F(Spellings, QuotesMeanNothingWhereEveryFieldHasThem) {
  const std::string text = "\"a\",\"b\"\n\"1\",\"\"\n";
  expect_table(text, "a long|b string", "1|NULL;");
  EXPECT_THAT(notes, HasSubstr("`options.keep_quoted`"));
  expect_table("\"a\",\"b\"\n1,\"\"\n", "a long|b string", "1|;");
  options.keep_quoted = true;
  expect_table(text, "a long|b string", "1|;");
}

TEST_F(Spellings, NumbersThatMayBeDatesDrawANote) {
  EXPECT_EQ(infer("due_date,price\n46085,46085\n"), "due_date long|price long: 46085|46085;");
  EXPECT_EQ(notes,
            "due_date: if these numbers are a spreadsheet's dates, pass `options.types` and "
            "`options.time_unit = excel`");
}

}  // namespace
}  // namespace bergy::ingest
