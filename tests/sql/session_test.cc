#include <filesystem>
#include <future>

#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Session = SqlTest;

TEST_F(Session, RunsTheWalkThrough) {
  EXPECT_EQ(
      run("create table orders (id BIGINT, customer STRING, total DECIMAL(12, 2), placed_at TIMESTAMP)\n"
          "USING iceberg PARTITIONED BY (HOUR(placed_at))")
          .message,
      "created table default.orders");
  EXPECT_EQ(run("INSERT INTO orders VALUES (1, 'c-204', 19.90, '2026-03-02 14:05:00')").message,
            "inserted 1 row into default.orders");
  EXPECT_EQ(row("SELECT * FROM orders"), "1|c-204|19.90|2026-03-02 14:05:00");
  EXPECT_THAT(warehouse.files(".parquet"), testing::ElementsAre(HasSubstr("/placed_at_hour=2026-03-02-14/")));
}

TEST_F(Session, ErrorsKeepTheirTypeAndNameTheLine) {
  run("CREATE TABLE orders (a INT); INSERT INTO orders VALUES (1)");
  EXPECT_ERROR(run("SELECT 1;\n\nSELECT * FROM order_s"), NotFoundError, "line 3: ");
  EXPECT_ERROR(run("SELECT * FROM order_s"), NotFoundError, "orders");
  EXPECT_ERROR(run("SELECT 1;\nSELECT\n nope FROM orders"), InvalidInputError, "LINE 3:");
  EXPECT_ERROR(run("SELECT * FROM nowhere.t"), NotFoundError, "nowhere");
  EXPECT_ERROR(run("SELECT * FROM orders VERSION AS OF 5"), NotFoundError, "5");
  std::filesystem::remove(warehouse / warehouse.files(".parquet").front());
  EXPECT_ERROR(run("SELECT * FROM orders"), NotFoundError, ".parquet");
}

TEST_F(Session, GivesCellsAsJson) {
  SqlResult result;
  result.format = sql::CellFormat::kJson;
  session->execute({"SELECT 1, 'a\"\n', NULL, true, 'nan'::DOUBLE, -0.5::DECIMAL(2, 2), DATE '2020-01-02', "
                    "{'a': [1, NULL], 'b': MAP {1: 'x'}}, {'k': 1}::VARIANT"},
                   result);
  EXPECT_EQ(result.lines(),
            Rows{R"(1|"a\"\n"|NULL|true|"NaN"|-0.50|"2020-01-02"|{"a":[1,null],"b":{"1":"x"}}|{"k":1})"});
  EXPECT_TRUE(result.columns[0].is_numeric);
  EXPECT_EQ(result.columns[5].type, "DECIMAL(2,2)");
}

TEST_F(Session, IsInUtcAndLoadsNothing) {
  EXPECT_EQ(row("SELECT current_setting('TimeZone'), current_setting('autoload_known_extensions'), "
                "current_setting('autoinstall_known_extensions')"),
            "UTC|false|false");
  const std::string spill = row("SELECT current_setting('temp_directory')");
  EXPECT_TRUE(std::filesystem::path(spill).is_absolute());
  session.reset();
  EXPECT_FALSE(std::filesystem::exists(spill));
}

TEST_F(Session, ParametersStayValues) {
  run("CREATE TABLE t (n INT, s STRING)");
  const sql::Parameters parameters{{"n", "7"}, {"s", "x'); DROP TABLE t; --"}};
  run("INSERT INTO t VALUES ($n, :s)", parameters);
  EXPECT_EQ(run("SELECT * FROM t WHERE n = :n AND s = $s", parameters).lines(),
            Rows{"7|x'); DROP TABLE t; --"});
}

TEST_F(Session, TextIsNeverRoundedForAComparisonNorGivenAShortYear) {
  run("CREATE TABLE t (n INT, d DECIMAL(5, 2), day DATE); INSERT INTO t VALUES (2, 1.50, '2026-03-02')");
  for (const std::string condition :
       {"d <= $v", "n = $v", "n IN (7, $v)", "d BETWEEN 0 AND $v", "n = '15e-1'"})
    EXPECT_ERROR(run("DELETE FROM t WHERE " + condition, {{"v", "1.499"}}), InvalidInputError, "rounded");
  EXPECT_ERROR(run("INSERT INTO t (day) VALUES ('02-03-26')"), InvalidInputError, "YYYY-MM-DD");
  EXPECT_EQ(run("SELECT n FROM t WHERE d = '1.500' AND n = '2.0' AND n < '100' AND n = '1.6'::INT AND d > "
                "'1.499'::DECIMAL(9, 3)")
                .lines(),
            Rows{"2"});
}

TEST_F(Session, DuckDbKeepsItsOwnTablesAndFiles) {
  const sql::Parameters file{{"file", warehouse / "t.csv"}};
  run("CREATE TABLE t AS SELECT 1 AS a; CREATE TEMP TABLE s (a INT PRIMARY KEY); INSERT INTO s FROM t;"
      "INSERT OR IGNORE INTO s VALUES (1), (2); UPDATE temp.s SET a = a * 10; CREATE TEMP MACRO twice(x) AS "
      "2 * x");
  run("COPY default.t TO $file", file);
  EXPECT_EQ(run("SELECT twice(sum(s.a + f.a)) FROM s, $file f", file).lines(), Rows{"64"});
  EXPECT_EQ(rows("SHOW TABLES"), (Rows{"default|t|false", "|s|true"}));
  EXPECT_EQ(row("SELECT table_schema, column_name FROM information_schema.columns WHERE table_name = 't'"),
            "default|a");
  EXPECT_EQ(row("PIVOT t ON a USING count(*)"), "1");
  EXPECT_THAT(row("EXPLAIN SELECT sum(a) FROM t"), HasSubstr("AGGREGATE"));
  EXPECT_EQ(row("PREPARE q AS SELECT count(*) FROM t WHERE a >= $1; INSERT INTO t VALUES (5); EXECUTE q(1)"),
            "2");

  EXPECT_ERROR(run("COPY t FROM $file", file), UnsupportedError, "INSERT INTO");
  EXPECT_ERROR(run("EXPLAIN ANALYZE DELETE FROM t"), UnsupportedError, "EXPLAIN");
  EXPECT_ERROR(run("CREATE INDEX i ON t (a)"), UnsupportedError, "no indexes");
  EXPECT_ERROR(run("CREATE MACRO m() AS 1"), UnsupportedError, "CREATE TEMP");
  EXPECT_ERROR(run("SET spark.sql.iceberg.compression-codec = gzip"), UnsupportedError, "no setting");
}

TEST_F(Session, ResolvesNamesInAnyLetterCase) {
  run("CREATE NAMESPACE Eu; CREATE NAMESPACE eu.sales; CREATE TABLE EU.Sales.`Order Lines` AS SELECT 1 AS `a "
      "b`");
  EXPECT_EQ(row("SHOW TABLES IN eu.sales"), "Eu.sales|Order Lines|false");
  EXPECT_EQ(row("SELECT `A B` FROM iceberg.eu.SALES.\"order lines\""), "1");
  EXPECT_EQ(row("SELECT count(*) FROM eu.sales.`order lines`.Snapshots"), "1");
  EXPECT_EQ(row("USE eu.sales; SELECT * FROM `order lines`"), "1");
  EXPECT_EQ(session->current_namespace(), "Eu.sales");
  EXPECT_ERROR(run("CREATE TABLE `ORDER LINES` (a INT)"), AlreadyExistsError, "Order Lines");
  EXPECT_ERROR(run("USE nowhere"), NotFoundError, "nowhere");
  EXPECT_EQ(row("CREATE TABLE default.t AS SELECT 2 AS a; SELECT default.t.a FROM default.t"), "2");
}

TEST_F(Session, NamespacesMayHaveTheNamesOfDuckDbsOwn) {
  for (const std::string name : {"main", "temp", "system", "memory", "iceberg"}) {
    run(formatted(
        "CREATE NAMESPACE {0}; CREATE TABLE {0}.t AS SELECT '{0}' AS a; UPDATE {0}.t SET a = a || '!'",
        name));
    EXPECT_EQ(row(formatted("SELECT a FROM {}.t", name)), name + "!");
  }
  EXPECT_ERROR(run("SELECT * FROM t"), NotFoundError, "default.t");
  EXPECT_EQ(row("USE main; SELECT * FROM t"), "main!");
}

TEST_F(Session, CancellingCommitsNothing) {
  run("CREATE TABLE t (a BIGINT)");
  auto insert =
      std::async(std::launch::async, [&] { run("INSERT INTO t SELECT * FROM range(1000000000000)"); });
  while (insert.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) session->cancel();
  EXPECT_THROW(insert.get(), CancelledError);
  EXPECT_EQ(row("SELECT count(*) FROM t.snapshots"), "0");
  EXPECT_THAT(warehouse.files(".parquet"), IsEmpty());
}

TEST_F(Session, AHandlerMayStopTheQuery) {
  struct Stopper : SqlResult {
    void rows(std::vector<sql::Row> /*rows*/) override { throw IoError("pipe closed"); }
  } stopper;
  EXPECT_ERROR(session->execute({"FROM range(1000000000000)"}, stopper), IoError, "pipe closed");
  EXPECT_EQ(row("SELECT 1"), "1");
}

TEST_F(Session, Completes) {
  run("CREATE NAMESPACE sales; CREATE TABLE sales.orders (placed_at DATE)");
  EXPECT_THAT(session->complete("SELE", "SELE"), Contains("SELECT"));
  EXPECT_THAT(session->complete("select date_tr", "date_tr"), Contains("date_trunc"));
  EXPECT_EQ(session->complete("FROM sales.o", "sales.o"), Rows{"sales.orders"});
  EXPECT_EQ(session->complete("FROM sales.orders.sn", "sales.orders.sn"), Rows{"sales.orders.snapshots"});
  EXPECT_EQ(session->complete("FROM sales.orders WHERE plac", "plac"), Rows{"placed_at"});
}

class Transactions : public SqlTest {
 protected:
  Transactions() { run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n"); }
  Rows elsewhere(std::string_view script) { return run_script(*other_, script).lines(); }

 private:
  std::unique_ptr<sql::Session> other_ = connect();
};

TEST_F(Transactions, ReadTheirOwnWritesAndLandAtOnce) {
  const size_t versions = warehouse.files(".metadata.json").size();
  run("BEGIN; INSERT INTO a VALUES (2); ALTER TABLE a ADD COLUMN s STRING; UPDATE a SET s = 'x' WHERE n = 2;"
      "DELETE FROM b; CREATE TABLE c AS SELECT * FROM a; INSERT INTO C VALUES (3, 'y')");
  EXPECT_TRUE(session->in_transaction());
  EXPECT_EQ(sorted("FROM c"), (Rows{"1|NULL", "2|x", "3|y"}));
  EXPECT_EQ(elsewhere("FROM a, b"), Rows{"1|1"});
  EXPECT_EQ(elsewhere("SHOW TABLES").size(), 2);
  run("COMMIT");
  EXPECT_EQ(elsewhere("SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b), count(*) FROM c"),
            Rows{"2|0|3"});
  EXPECT_EQ(warehouse.files(".metadata.json").size(), versions + 3);
}

TEST_F(Transactions, KeepOneSnapshot) {
  EXPECT_EQ(row("BEGIN; SELECT count(*) FROM a"), "1");
  elsewhere("INSERT INTO a VALUES (2)");
  EXPECT_EQ(row("SELECT count(*) FROM a"), "1");
  EXPECT_EQ(row("COMMIT; SELECT count(*) FROM a"), "2");
}

TEST_F(Transactions, RollbackLeavesNoFiles) {
  const std::vector<std::string> before = warehouse.files();
  run("BEGIN; INSERT INTO a VALUES (2); UPDATE b SET n = 5; CREATE TABLE c AS FROM a; CREATE TEMP TABLE s (n "
      "INT); ROLLBACK");
  EXPECT_EQ(warehouse.files(), before);
  EXPECT_EQ(rows("SHOW TABLES").size(), 2);
  run("BEGIN; INSERT INTO a VALUES (2)");
  session = connect();
  EXPECT_EQ(warehouse.files(), before);
}

TEST_F(Transactions, FailWithAnyOfTheirStatements) {
  EXPECT_THROW(run("BEGIN; INSERT INTO a VALUES (2); INSERT INTO b VALUES ('x')"), InvalidInputError);
  EXPECT_ERROR(run("INSERT INTO a VALUES (3)"), InvalidInputError, "ROLLBACK");
  EXPECT_ERROR(run("COMMIT"), InvalidInputError, "rolled back");
  EXPECT_FALSE(session->in_transaction());
  EXPECT_EQ(row("FROM a"), "1");
  EXPECT_ERROR(run("COMMIT"), InvalidInputError, "no transaction");
  EXPECT_ERROR(run("BEGIN; DROP TABLE a"), UnsupportedError, "cannot be rolled back");
  EXPECT_EQ(row("ROLLBACK; FROM a"), "1");
}

TEST_F(Transactions, OutlastAQueryThatFails) {
  run("BEGIN; INSERT INTO a VALUES (2); CREATE TEMP TABLE s AS SELECT 7 AS n");
  for (const std::string query : {"SELECT nope FROM a", "FROM nope", "SELECT 1 +", "SELECT 'x",
                                  "DESCRIBE nope", "WITH w AS (FROM a) SELECT error('late') FROM w"})
    EXPECT_THROW(run(query), Error) << query;
  EXPECT_EQ(sorted("INSERT INTO a FROM s; COMMIT; FROM a"), (Rows{"1", "2", "7"}));
  // What may have been meant as a write is no query.
  for (const std::string write :
       {"INSRT INTO a VALUES (3)", "WITH w AS (FROM a) INSRT INTO a (n) SELECT * FROM w",
        "WITH w AS (FROM a) UPDTE a SET n = (3) FROM w"}) {
    EXPECT_THROW(run("BEGIN;" + write), InvalidInputError);
    EXPECT_ERROR(run("COMMIT"), InvalidInputError, "rolled back");
  }
}

TEST_F(Transactions, AConflictOnOneTableLosesAll) {
  run("BEGIN; INSERT INTO a VALUES (2); UPDATE b SET n = n + 1");
  elsewhere("UPDATE b SET n = n + 10");
  EXPECT_ERROR(run("COMMIT"), ConflictError, elsewhere("SELECT snapshot_id FROM b.refs").front());
  EXPECT_FALSE(session->in_transaction());
  EXPECT_EQ(row("FROM a, b"), "1|11");
}

TEST_F(Transactions, ConflictOnlyWithRowsThatTheyCouldHaveRead) {
  run("BEGIN; UPDATE a SET n = 2 WHERE n = 1");
  elsewhere("INSERT INTO a VALUES (100)");
  EXPECT_EQ(sorted("COMMIT; FROM a"), (Rows{"100", "2"}));
  run("BEGIN; UPDATE a SET n = 3 WHERE n = 2");
  elsewhere("INSERT INTO a VALUES (2)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
}

TEST_F(Transactions, ADirectoryCatalogRefusesASecondTableBeforeWriting) {
  const TempDir lake;
  sql::Session direct(open_catalog({.uri = "dir:" + lake.path()}));
  run_script(direct, "CREATE TABLE a (n INT); CREATE TABLE b (n INT)");
  EXPECT_ERROR(run_script(direct, "BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)"),
               UnsupportedError, "atomically");
  EXPECT_THAT(lake.files(), Not(Contains(HasSubstr(".parquet"))));
  EXPECT_ERROR(run_script(direct, "ROLLBACK; FROM nope"), NotFoundError, "nope");
  write_file(lake / "x.csv", "n\n1\n");
  EXPECT_EQ(run_script(direct, "INSERT INTO a FROM $file; FROM a", {{"file", lake / "x.csv"}}).lines(),
            Rows{"1"});
}

TEST_F(Transactions, AStatementRepeatedUnderOneKeyIsRefusedUnlessItWasUndone) {
  run("SET idempotency_key = 'k'; BEGIN; UPDATE a SET n = n + 1; ROLLBACK; UPDATE a SET n = n + 1");
  EXPECT_ERROR(run("UPDATE a SET n = n + 1"), InvalidInputError, "has already written");
  EXPECT_EQ(sorted("FROM a"), Rows{"2"});
}

TEST_F(Transactions, AJobWithAnIdempotencyKeyCommitsOnce) {
  const std::string job =
      "SET idempotency_key = 'day-1'; INSERT INTO a VALUES (2); UPDATE a SET n = n * 10; INSERT INTO b "
      "VALUES (2)";
  elsewhere(job);
  EXPECT_THAT(run(job).message, HasSubstr("nothing written"));
  EXPECT_EQ(sorted("FROM a"), (Rows{"10", "20"}));
  EXPECT_EQ(sorted("RESET idempotency_key; INSERT INTO b VALUES (2); FROM b"), (Rows{"1", "2", "2"}));
}

}  // namespace
}  // namespace bergy::test
