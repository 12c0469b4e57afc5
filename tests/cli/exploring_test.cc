// Results on a terminal, and the shell's commands.
#include "base/text.h"
#include "cli/terminal.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Exploring : public ProgramTest {
 protected:
  /// The lines that one statement leaves on a terminal, up to `last`.
  std::vector<std::string> screen_of(const std::string& statement, std::string_view last,
                                     const Arguments& flags = {}) const {
    Arguments arguments{"sql", "-c", statement};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    Terminal terminal(folder.path(), arguments);
    std::string text = terminal.await(last);
    std::erase(text, '\r');
    return split(text, '\n');
  }

  /// In cells: one for each character, and another for 漢.
  static int64_t widest(const std::vector<std::string>& lines) {
    int64_t width = 0;
    for (const std::string& line : lines) {
      const int64_t characters = std::ranges::count_if(line, [](char byte) { return (byte & 0xC0) != 0x80; });
      width = std::max(width, characters + std::ranges::count(line, '\xE6'));
    }
    return width;
  }

  /// A query of that many rows, and of 16 columns that are each 32 letters wide.
  static std::string wide_rows(int rows) {
    std::string query = "SELECT i";
    for (int column = 1; column < 16; ++column) query += ", md5(i::STRING) AS c" + std::to_string(column);
    return query + " FROM range(" + std::to_string(rows) + ") r(i)";
  }
};

TEST_F(Exploring, AResultIsCutToAScreenfulAndCounted) {
  const auto lines = screen_of("FROM range(100000)", "100,000 rows (32 shown)");
  EXPECT_THAT(join(lines, "\n"), testing::AllOf(HasSubstr(" 31 │"), Not(HasSubstr(" 32 │"))));
  EXPECT_LE(lines.size(), 38);
  EXPECT_EQ(screen_of("FROM range(32)", "32 rows\r\n").size(), 38);
  EXPECT_EQ(screen_of("FROM range(100)", "100 rows", {"--no-cut"}).size(), 105);
}

TEST_F(Exploring, ARowFitsTheWidth) {
  const auto many = screen_of(wide_rows(100), "100 rows (32 shown), 16 columns (7 shown)");
  EXPECT_LE(widest(many), 120);
  EXPECT_THAT(many[3], HasSubstr("…"));
  EXPECT_LE(widest(screen_of("SELECT repeat('漢', 500) AS a, i FROM range(50) r(i)", "shown)")), 120);
}

TEST_F(Exploring, ANumberIsWholeOrNotShown) {
  const std::string number(38, '7');
  const std::string cell = number + "::DECIMAL(38, 0)";
  const auto lines = screen_of("SELECT " + join(std::vector(4, cell), ", ") + " FROM range(50)", "(2 shown)");
  EXPECT_THAT(lines[3], testing::MatchesRegex("│ +" + number + " │ +" + number + " │"));
}

TEST_F(Exploring, AFewWideRowsAreShownWholeAndVertically) {
  const std::string text = join(screen_of(wide_rows(2), "2 rows"), "\n");
  EXPECT_THAT(text, testing::ContainsRegex("c15 +│ c4ca4238a0b923820dcc509a6f75849b"));
  EXPECT_THAT(text, Not(HasSubstr("…")));
}

TEST_F(Exploring, APipeOrAFileGetsEverything) {
  const std::vector<std::string> lines = split(succeed({"sql", "-c", wide_rows(100)}).out, '\n');
  EXPECT_EQ(lines.size(), 106);
  EXPECT_EQ(lines[104], "100 rows");
  EXPECT_GT(widest(lines), 500);
  EXPECT_EQ(screen_of("FROM range(100)", "99", {"--format", "csv"}).size(), 101);
  EXPECT_THAT(
      succeed({"sql", "--format", "vertical", "-c", "SELECT i, NULL AS nothing FROM range(50) r(i)"}).out,
      testing::EndsWith("i       │ 49\nnothing │ NULL\n50 rows\n"));
}

TEST_F(Exploring, ACutResultStillFailsAtALateRow) {
  Terminal query(folder.path(),
                 {"sql", "-c", "SELECT if(i < 3000000, i, error('late')) FROM range(4000000) r(i)"});
  EXPECT_THAT(query.await("late\r\n"), Not(HasSubstr("shown")));
  EXPECT_EQ(query.status(), 1);
}

TEST_F(Exploring, APagerGetsTheWholeResultAndMayLeaveEarly) {
  Terminal shell(folder.path(), {"sql"});
  shell.ask(".pager wc -l | sed s/^/lines=/\r", "\n");
  shell.ask("FROM range(1000);\r", "lines=1005");
  shell.ask(".pager head -n 5\r", "\n");
  shell.ask("SELECT i + 4710 FROM range(1000000000000) r(i);\r", "4711");
  shell.ask(".pager /nowhere/less\r", "\n");
  shell.ask("SELECT 1;\r", "the pager `/nowhere/less` did not");
  shell.ask(".pager off\r", "\n");
  shell.ask("FROM range(1000);\r", "1,000 rows (32 shown)");
  shell.ask(".cut off\r", "\n");
  shell.ask("FROM range(1000);\r", " 999 ");
}

TEST_F(Exploring, TheTimerTellsOfEachStatement) {
  Terminal shell(folder.path(), {"sql"});
  shell.ask(".timer maybe\r", ".timer takes on or off");
  shell.ask(".timer on\r", "\n");
  shell.ask("SELECT 1;\r", "took ");
  EXPECT_THAT(shell.await(" s"), testing::MatchesRegex("[0-9]+\\.[0-9]{3} s"));
}

TEST_F(Exploring, ALongQueryShowsProgress) {
  sql("CREATE TABLE t AS FROM range(300000)");
  Terminal shell(folder.path(), {"sql"});
  shell.ask("SELECT max(hash(a.range, b.range)) FROM t a, t b;\r", "running");
  shell.await("%");
  shell.type("\x03");
  shell.await("cancelled");
  shell.ask("SELECT 6 * 7 * 1000;\r", "42000");
}

TEST_F(Exploring, ReadRunsAFileAndOutputWritesOne) {
  write("my script.sql",
        "CREATE TABLE t AS FROM range(100);\nFROM t ORDER BY 1;\nSELECT nope;\nDROP TABLE t;");
  Terminal shell(folder.path(), {"sql"});
  shell.ask(".format csv\r", "\n");
  shell.ask(".output rows.csv\r", "\n");
  shell.ask(".read 'my script.sql'\r", "error: my script.sql");
  shell.await("LINE 3");
  shell.ask(".output\r", "\n");
  shell.ask("SELECT 'rows:' || count(*) FROM t;\r", "rows:100");
  EXPECT_EQ(sql("SELECT count(*), sum(range) FROM 'rows.csv'"), "100,4950\n");
  shell.ask(".read nothing.sql\r", "cannot read nothing.sql");
  shell.ask(".output no/folder.csv\r", "cannot write no/folder.csv");
}

TEST_F(Exploring, SchemaShowsDefinitionsAndSparesATransaction) {
  sql("CREATE NAMESPACE gold; CREATE TABLE gold.daily (sold INT); CREATE VIEW v AS SELECT 4711 AS n");
  Terminal shell(folder.path(), {"sql"});
  EXPECT_THAT(shell.ask(".schema\r", "sold"), HasSubstr("4711"));
  EXPECT_THAT(shell.ask(".schema gold\r", "sold"), Not(HasSubstr("4711")));
  shell.ask("BEGIN; INSERT INTO gold.daily VALUES (1);\r", "1 row");
  shell.ask(".schema daily\r", "did you mean gold.daily?");
  shell.ask("COMMIT; SELECT 'rows:' || count(*) FROM gold.daily;\r", "rows:1");
}

}  // namespace
}  // namespace bergy::test
