// Results as lines, against SQL that spells the same cells.
#include "sql/results/lines.h"

#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

struct CollectedLines final : sql::LineHandler {
  sql::CellFormat cell_format() const override { return format; }
  void begin(const std::vector<sql::ResultColumn>& columns) override {
    around.before_cells.assign(columns.size(), ",");
  }
  const sql::LineLayout& layout() const override { return around; }
  void lines(std::string_view more) override { text += more; }
  void plan(const std::string& /*text*/) override {}

  sql::CellFormat format = sql::CellFormat::kText;
  sql::LineLayout around{.after_row = "\n"};
  std::string text;
};

class ResultLines : public SqlTest {
 protected:
  std::string lines_of(const std::string& query, sql::CellFormat format = sql::CellFormat::kText) {
    CollectedLines handler;
    handler.format = format;
    session->execute({query}, handler);
    return handler.text;
  }
};

TEST_F(ResultLines, QuoteOnlyWhatNeedsIt) {
  const std::string query =
      "SELECT '', NULL, ' a', 'a b', 'x,\"y\"', 'é' || chr(10), [1, 2], -0.5::DECIMAL(2, 2), '-inf'::DOUBLE, "
      "1e100, TIMESTAMPTZ '2020-01-02 03:04:05.6', NULL::TIMESTAMPTZ, true";
  EXPECT_EQ(lines_of(query),
            ",\"\",,\" a\",a b,\"x,\"\"y\"\"\",\"é\n\",\"[1, 2]\",-.50,-inf,1e+100,2020-01-02 "
            "03:04:05.6+00,,true\n");
  EXPECT_EQ(
      lines_of(query, sql::CellFormat::kJson),
      R"(,"",null," a","a b","x,\"y\"","é\n",[1,2],-0.50,"-Infinity",1e+100,"2020-01-02 03:04:05.6+00",)"
      "null,true\n");
}

TEST_F(ResultLines, KeepTheirOrderAndSpellInstantsAsACastDoes) {
  // The first chunks have only the years 1 to 9999, and later ones go beyond.
  const std::string rows =
      " FROM (SELECT i, CASE WHEN i = 19999 THEN 'infinity'::TIMESTAMPTZ WHEN i % 7 > 0 THEN "
      "make_timestamptz(((hash(i) % 315537897600000000)::BIGINT - 62135596800000000) "
      "// 1000 * 1000 // (1 + i % 3) * (1 + i // 15000)) END AS t FROM range(20000) r(i)) ORDER BY i";
  for (const std::string setting :
       {"TimeZone = 'UTC'", "Calendar = 'buddhist'", "Calendar = 'gregorian'", "TimeZone = 'Asia/Kolkata'"}) {
    run("SET " + setting);
    std::string expected;
    for (const sql::Row& row : run("SELECT concat(',', i, ',', t::VARCHAR)" + rows).cells)
      expected += row[0].value_or("") + "\n";
    EXPECT_TRUE(lines_of("SELECT i, t" + rows) == expected) << setting;
  }
}

TEST_F(ResultLines, AFailureInALaterChunkIsReported) {
  EXPECT_ERROR(lines_of("SELECT CASE WHEN i = 400000 THEN error('late') ELSE i END FROM range(500000) r(i)"),
               Error, "late");
  EXPECT_EQ(lines_of("SELECT 1"), ",1\n");
}

}  // namespace
}  // namespace bergy::test
