// The types that DuckDB guesses for a JSON or CSV file change no value.

#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "base/formatted.h"
#include "sql/values/long_numbers.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

class GuessedTypes : public SqlTest {
 protected:
  std::string file(const std::string& text, const std::string& name = "in.jsonl") {
    std::ofstream(warehouse / name) << text;
    return formatted("'{}'", warehouse / name);
  }

  /// The last row lies beyond those from which the types are guessed.
  std::string file_ending_in(const std::string& last) {
    std::string text;
    for (int i = 0; i < 30'000; ++i)
      text += R"({"a": 1, "s": {"b": [1]}, "ok": true})"
              "\n";
    return file(text + last);
  }
};

TEST_F(GuessedTypes, ALateFractionIsNotRounded) {
  std::string rows = file_ending_in(R"({"a": 2.5, "s": {"b": [2.0]}, "ok": 5})");
  EXPECT_ERROR(run("SELECT sum(a) FROM " + rows), InvalidInputError, "JSON column a");
  EXPECT_ERROR(run("CREATE TABLE t AS SELECT a FROM " + rows), InvalidInputError, "JSON column a");
  EXPECT_ERROR(run("SELECT bool_and(ok) FROM " + rows), InvalidInputError, "JSON column ok");
  EXPECT_EQ(row("SELECT sum(s.b[1]), any_value(typeof(s)) FROM " + rows), "30002|STRUCT(b BIGINT[])");
  EXPECT_EQ(row(formatted("SELECT sum(a) FROM read_json({}, sample_size = -1)", rows)), "30002.5");
  EXPECT_EQ(
      row("CREATE TABLE t (a DECIMAL(5, 1)); INSERT INTO t SELECT a FROM " + rows + "; SELECT sum(a) FROM t"),
      "30002.5");
  rows = file_ending_in(R"({"s": {"b": [2.5]}})");
  EXPECT_ERROR(run("SELECT sum(s.b[1]) FROM " + rows), InvalidInputError, "JSON column s");
}

TEST_F(GuessedTypes, KeepTheirNamesAndFolders) {
  std::filesystem::create_directories(warehouse / "day=7");
  const std::string rows = file(R"({"a": 18446744073709551615, "b": null})", "day=7/in.json");
  EXPECT_EQ(row(formatted("SELECT a, b, day + 1, filename = {0} FROM read_json({0}) WHERE day = 7", rows)),
            "18446744073709551615|NULL|8|true");
  EXPECT_EQ(row(formatted("SELECT sum(a) FROM read_json([{}, {}], union_by_name = true)",
                          file(R"({"a": 1})", "one.json"), file(R"({"c": 1, "a": 2})", "two.json"))),
            "3");
}

TEST_F(GuessedTypes, AreStoredAsTheyAreSpelt) {
  const std::string rows =
      file(R"({"at": "2026-05-06T14:00:00Z", "n": 19.99, "s": {"day": "2026-05-06T00:00:00"}})");
  run("CREATE TABLE t (\"at\" STRING, n DECIMAL(30, 20), s STRUCT<day: STRING>)");
  EXPECT_EQ(row(formatted("INSERT INTO t FROM {}; SELECT t.at, n, s.day FROM t", rows)),
            "2026-05-06T14:00:00Z|19.99000000000000000000|2026-05-06T00:00:00");
  EXPECT_ERROR(run("CREATE TABLE i (n INT); INSERT INTO i SELECT n FROM " + rows), InvalidInputError,
               "column n");
}

TEST_F(GuessedTypes, LoseNoDigitOfADecimal) {
  const std::string text =
      R"({"note": "\"m\": 0.10000000000000000001", "m": 12345678901234567.89, "ok": 1.5})"
      "\n";
  const std::string rows = file(text);
  run("CREATE TABLE t (m DECIMAL(20, 2)); CREATE TABLE d (m DOUBLE)");
  const char* refusal = "12345678901234567.89, in m, has more digits";
  EXPECT_ERROR(run("INSERT INTO t SELECT m FROM " + rows), InvalidInputError, refusal);
  EXPECT_ERROR(run(formatted("FROM read_json({}, columns = {{m: 'DECIMAL(20, 2)'}})", rows)),
               InvalidInputError, refusal);
  EXPECT_EQ(row("INSERT INTO t SELECT ok FROM " + rows + "; FROM t"), "1.50");
  EXPECT_EQ(row("INSERT INTO d SELECT m FROM " + rows + "; FROM d"), "1.2345678901234568e+16");

  const std::string pipe = warehouse / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  const std::jthread writer([&] { std::ofstream(pipe) << text; });
  EXPECT_ERROR(run(formatted("INSERT INTO t SELECT m FROM read_json('{}')", pipe)), InvalidInputError,
               refusal);
}

TEST_F(GuessedTypes, LongIntegersAreKeptOrRefused) {
  const std::string json = file(
      R"({"id": 123456789012345678901, "s": {"ids": [123456789012345678901]}, "pi": 3.14159265358979323846})");
  run("CREATE TABLE t (id DECIMAL(38, 0)); INSERT INTO t VALUES (123456789012345678902)");
  for (const std::string& rows :
       {json, file("id,pi\n123456789012345678901,3.14159265358979323846\n", "in.csv")}) {
    for (const char* statement :
         {"SELECT id FROM {}", "CREATE TABLE copy AS SELECT id FROM {}",
          "INSERT INTO t SELECT DISTINCT id FROM {}", "DELETE FROM t WHERE id IN (SELECT id FROM {})"})
      EXPECT_ERROR(run(std::vformat(statement, std::make_format_args(rows))), InvalidInputError,
                   "column id is read as DOUBLE");
    EXPECT_EQ(row("SELECT pi FROM " + rows), "3.141592653589793");
  }
  EXPECT_ERROR(run("SELECT s FROM " + json), InvalidInputError, "column s");
  EXPECT_THAT(sorted("INSERT INTO t SELECT id FROM " + json + "; FROM t"),
              testing::ElementsAre("123456789012345678901", "123456789012345678902"));
}

TEST_F(GuessedTypes, KeepTheirSpellingWhereTheyAreAlsoComputedWith) {
  const std::string json = file(R"({"k": 1, "at": "2026-05-06T07:08:00Z"})"
                                "\n"
                                R"({"k": 2, "at": "2026-05-07T07:08:00Z"})");
  for (const std::string& rows :
       {json, file("k,at\n1,2026-05-06T07:08:00Z\n2,2026-05-07T07:08:00Z\n", "in.csv")}) {
    for (const char* query :
         {"SELECT r.at FROM {} r WHERE day(r.at) = 6", "SELECT DISTINCT r.at FROM {} r ORDER BY 1 LIMIT 1",
          "SELECT r.at FROM {} r QUALIFY row_number() OVER (ORDER BY r.at) = 1",
          "SELECT r.at FROM {} r JOIN (SELECT TIMESTAMP '2026-05-06 07:08' AS x) ON r.at = x"}) {
      run("CREATE OR REPLACE TABLE t (v STRING); INSERT INTO t " +
          std::vformat(query, std::make_format_args(rows)));
      EXPECT_EQ(row("FROM t"), "2026-05-06T07:08:00Z") << query;
    }
    run(
        formatted("CREATE OR REPLACE TABLE t (v TIMESTAMP); INSERT INTO t (SELECT r.at FROM {0} r ORDER BY "
                  "1) UNION ALL "
                  "SELECT r.at FROM {0} r WHERE EXISTS (FROM range(7) d(n) WHERE n = day(r.at))",
                  rows));
    EXPECT_EQ(row("SELECT count(*), max(v) FROM t"), "3|2026-05-07 07:08:00");
  }
  const std::string unclear = file(R"({"d": "03-04-2026"})");
  EXPECT_ERROR(run("CREATE TABLE d (d DATE); INSERT INTO d FROM " + unclear + " WHERE d IS NOT NULL"),
               InvalidInputError, "03-04-2026");
}

TEST_F(GuessedTypes, DoublesOfSeveralCsvFilesAreRead) {
  EXPECT_EQ(row(formatted("SELECT sum(a), count(b) FROM read_csv([{}, {}], union_by_name = true) WHERE a > 1",
                          file("a\n1.5\n0.5\n", "one.csv"), file("b,a\ninf,2\n,3\n", "two.csv"))),
            "6.5|1");
}

TEST(LongNumbers, AreFoundAcrossPieces) {
  sql::LongNumbers numbers;
  for (const char c : std::string_view(R"({"a\\": 0.30000000000000004, "b": [1, -1.000000000000000001e3]})"))
    numbers.add({&c, 1});
  numbers.refuse_under({"a"}, "f");
  EXPECT_ERROR(numbers.refuse_under({"b"}, "f"), InvalidInputError, "f: 1.000000000000000001e3, in b");
}

}  // namespace
}  // namespace bergy::test
