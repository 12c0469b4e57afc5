// Spark's dialect as a session has it. tests/interop/spark_sql compares its functions with Spark's.

#include "base/formatted.h"
#include "bergy/catalog.h"
#include "sql/dialect/script.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using SparkDialect = SqlTest;

TEST_F(SparkDialect, HoldsFromTheStatementAfterItIsSet) {
  EXPECT_EQ(row(R"(SET dialect = 'spark'; SELECT 'it\'s; ' "so", 7 ^ 2, array(4, 5)[0])"), "it's; so|5|4");
  EXPECT_EQ(row("RESET dialect; SELECT 7 ^ 2"), "49.0");
  EXPECT_EQ(
      sql::split_script(R"(SELECT '\'; SET dialect = spark; SELECT '\';'; RESET dialect; SELECT '\')").size(),
      5U);
  EXPECT_ERROR(run("SET dialect = 'trino'"), InvalidInputError, "bergy or spark");
}

TEST_F(SparkDialect, RefusesByNameWhatIsNotKnownToAgree) {
  run("SET dialect = 'spark'");
  EXPECT_ERROR(run("SELECT list_sum(array(1))"), UnsupportedError, "the function list_sum");
  EXPECT_ERROR(run("SELECT year(1)"), UnsupportedError, "year(int)");
  EXPECT_ERROR(run("SELECT CAST(DATE '2026-01-01' AS INT)"), UnsupportedError, "a cast from date to int");
  EXPECT_ERROR(run("SELECT 1 FROM range(3) TABLESAMPLE (1 ROWS)"), UnsupportedError, "TABLESAMPLE");
  EXPECT_ERROR(run("SELECT rand() BETWEEN 0.1 AND 0.2"), UnsupportedError, "computed twice");
  EXPECT_ERROR(run("SELECT 1 / 0"), InvalidInputError, "division by zero");
}

TEST_F(SparkDialect, AppliesToEveryStatement) {
  run("SET dialect = 'spark';"
      "CREATE TABLE t (id INT, n INT DEFAULT 7 ^ 2, at TIMESTAMP) TBLPROPERTIES ('format-version' = '3');"
      "INSERT INTO t (id) VALUES (1.9); INSERT INTO t SELECT id + 2, 7 / 2, NULL FROM range(3);"
      "UPDATE t SET n = n DIV 2 WHERE id = 2; DELETE FROM t WHERE id ^ 1 = 2;"
      "MERGE INTO t USING (SELECT explode(array(4, 5)) id) s ON t.id = s.id "
      "WHEN MATCHED THEN UPDATE SET n = 9.9 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (id, -0.9)");
  EXPECT_THAT(sorted("SELECT id, n FROM t"), ElementsAre("1|5", "2|1", "4|9", "5|0"));
  EXPECT_EQ(row("RESET dialect; SELECT DISTINCT typeof(t.at) FROM t"), "TIMESTAMP WITH TIME ZONE");
}

TEST_F(SparkDialect, FiltersPruneFiles) {
  run("SET dialect = 'spark'; CREATE TABLE t (id INT, s STRING, d DATE, ts TIMESTAMP, n DECIMAL(9, 2));"
      "INSERT INTO t VALUES (1, 'a', DATE '2025-01-01', TIMESTAMP '2025-01-01', 1);"
      "INSERT INTO t VALUES (2, 'b', DATE '2026-01-01', TIMESTAMP '2026-01-01', 2)");
  for (const char* filter : {"id = '2'", "id IN (2L, 3L)", "s LIKE 'b%'", "d >= '2026-01-01'",
                             "year(d) = 2026", "n > 1.5", "ts > TIMESTAMP '2026-01-02' - INTERVAL 2 DAYS",
                             "to_date(ts) = '2026-01-01'", "d BETWEEN date_sub('2026-01-02', 5) AND '2027'"})
    EXPECT_THAT(row(formatted("EXPLAIN SELECT s FROM t WHERE {}", filter)), HasSubstr("1 of 2")) << filter;
}

TEST_F(SparkDialect, AViewKeepsTheMeaningOfItsOwnDialect) {
  run("CREATE VIEW ours AS SELECT 7 ^ 2 AS n; SET dialect = 'spark';"
      "CREATE VIEW sparks AS SELECT 7 ^ 2 AS m, n FROM ours; CREATE TEMP VIEW kept AS SELECT 7 ^ 2 AS k");
  EXPECT_EQ(row("SELECT * FROM sparks, kept"), "5|49.0|5");
  EXPECT_EQ(row("RESET dialect; FROM sparks, kept"), "5|49.0|5");
}

TEST_F(SparkDialect, AViewThatIsRefusedRunsOnlyOnRequest) {
  open_catalog({.warehouse = warehouse.path()})
      .create_view("v", {.schema = {{{.name = "a", .type = types::int64()}}},
                         .queries = {{"SELECT approx_count_distinct(1) a", "spark"}}});
  EXPECT_ERROR(run("FROM v"), UnsupportedError, "approx_count_distinct");
  EXPECT_EQ(row("SET run_foreign_views = true; FROM v"), "1");
}

TEST_F(SparkDialect, LendsNamesThatDuckDbLacks) {
  EXPECT_EQ(row("SELECT nvl(NULL, 1), date_format(to_date('2026-03-02'), 'd MMM'), size([1, 2]), "
                "float('NaN'), log(100)"),
            "1|2 Mar|2|nan|2.0");
  EXPECT_EQ(row("SELECT struct(id, id + 1 AS next).next, nvl((SELECT 3), id) FROM range(5, 6)"), "6|3");
  EXPECT_EQ(row("SELECT collect_list(x) FROM (SELECT explode([1, NULL]) AS x)"), "[1]");
  EXPECT_THAT(
      sorted("SELECT p, x FROM (VALUES (['a']), ([])) t(l) LATERAL VIEW OUTER posexplode(l) e AS p, x"),
      ElementsAre("0|a", "NULL|NULL"));
  EXPECT_EQ(row("SELECT id FROM range(1), (SELECT 7 AS id)"), "7");
}

}  // namespace
}  // namespace bergy::test
