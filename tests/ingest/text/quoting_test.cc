// CSV's quotes and escapes, as different programs write them.
#include <random>

#include "base/formatted.h"
#include "ingest/input_fixture.h"

namespace bergy::ingest {
namespace {

using Quoting = InputTest;

TEST_F(Quoting, SparkEscapesOnlyInQuotes) {
  const std::string text = R"(id,t
1,"say \"hi\", \\ and \n"
2,C:\new
3,""
)";
  EXPECT_ERROR(infer(text), InvalidInputError, "`options.escape = quoted`");
  options.escape = Escapes::kQuoted;
  expect_table(text, "id long|t string", R"(1|say "hi", \ and \n;2|C:\new;3|;)");
}

TEST_F(Quoting, MySqlEscapesEverywhere) {
  options.escape = Escapes::kAll;
  const std::string text = "id\tt\r\n1\ta\\\tb\\\nc\\\\n\\n\\r\r\n2\t\\N\r\n3\t\r\n4\t\\\\N\r\n";
  expect_table(text, "id long|t string", "1|a\tb\nc\\n\n\r;2|NULL;3|;4|\\N;");
  EXPECT_ERROR(read_into("id long|t string", text + "x\ty"), InvalidInputError, "line 7, column id");
}

TEST_F(Quoting, StrayQuotesNeverJoinRows) {
  const std::string columns = "id long|title string|year long";
  const std::string text = "id\ttitle\tyear\n1\t\"Open\t1990\n2\tPlain\t1991\n3\tSingle 7\"\t1992\n";
  Rejects rejects({.dry_run = true});
  Input input = open(text, &rejects);
  EXPECT_ERROR(input.find_fields({}, 2), InvalidInputError,
               "line 2, column title: the quotes here join lines");
  EXPECT_ERROR(read_into(columns, text), InvalidInputError, "`options.quote = none`");
  EXPECT_ERROR(infer("id|t\n1|\"a\n2|b\"\n"), InvalidInputError, "`options.quote = none`");
  EXPECT_ERROR(infer("id\tt\n1\t\"Odd\" one\n"), InvalidInputError, "`options.quote = none`");
  expect_table("id\ttitle\tyear\n1\t\"two\nlines\"\t1990\n", columns, "1|two\nlines|1990;");

  options.quote = '\0';
  expect_table(text, columns, "1|\"Open|1990;2|Plain|1991;3|Single 7\"|1992;");
  options.quote = '"';
  expect_table(text, columns, "1|Open\t1990\n2\tPlain\t1991\n3\tSingle 7|1992;");
  options.quote = '\'';
  expect_table("id,t\n1,'it''s, \"x\"'\n", "id long|t string", "1|it's, \"x\";");
}

TEST_F(Quoting, RandomTextSurvivesEachDialectOverManyBlocks) {
  constexpr std::string_view kLetters = "abcdefgh\"\\,\n";
  for (const Escapes escapes : {Escapes::kNone, Escapes::kQuoted, Escapes::kAll}) {
    std::mt19937 random(7);
    const std::string quote = escapes == Escapes::kAll ? "" : "\"";
    std::string text = "id,t\n";
    std::string expected;
    for (int id = 0; text.size() < 5'000'000; ++id) {
      text += formatted("{},{}", id, quote);
      expected += formatted("{}|", id);
      for (size_t left = 1 + (random() % 400); left > 0; --left) {
        const char letter = kLetters[random() % kLetters.size()];
        if (escapes == Escapes::kNone && letter == '"') text += '"';
        if (escapes == Escapes::kQuoted && (letter == '"' || letter == '\\')) text += '\\';
        if (escapes == Escapes::kAll && letter < 'a') text += '\\';
        text += letter;
        expected += letter;
      }
      text += quote + "\n";
      expected += ';';
    }
    options.escape = escapes;
    EXPECT_TRUE(read_into("id long|t string", text) == expected) << static_cast<int>(escapes);
  }
}

TEST_F(Quoting, PostgresSpellsBytesAndArraysInItsOwnWay) {
  const std::vector<Field> fields{{.name = "b", .type = types::binary()},
                                  {.name = "t", .type = types::list_of(types::string())},
                                  {.name = "n", .type = types::list_of(types::list_of(types::int32()))}};
  EXPECT_EQ(read(R"(b,t,n
\x00ff,"{a,""b, \""c\"" \\"","""",NULL,""NULL""}","{{1,2},{NULL,4}}"
\x,{},{}
)",
                 fields),
            R"(00ff|[a b, "c" \  NULL NULL]|[[1 2] [NULL 4]];|[]|[];)");
  for (const std::string_view array : {"{a", R"({""a"": 1})", "{a}}"})
    EXPECT_ERROR(read(formatted("t\n\"{}\"\n", array), fields), InvalidInputError, "line 2, column t")
        << array;
}

}  // namespace
}  // namespace bergy::ingest
