// What a newcomer types, and is told.
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

class Newcomer : public SqlTest {
 protected:
  Newcomer() { run("CREATE NAMESPACE gold; CREATE TABLE gold.daily AS SELECT 1 AS n"); }
};

TEST_F(Newcomer, AnErrorQuotesWhatWasTyped) {
  EXPECT_ERROR(run("SELECT n FROM gold.daily WHERE nope"), Error,
               "LINE 1: SELECT n FROM gold.daily WHERE nope\n" + std::string(39, ' ') + "^");
  EXPECT_ERROR(run("SELECT 1;\nSELECT `n`\nFROM gold.daily ORDER BY nope"), Error,
               "LINE 3: FROM gold.daily ORDER BY nope");
  for (const char* write :
       {"UPDATE gold.daily SET n = nope", "INSERT INTO gold.daily SELECT nope FROM gold.daily"}) {
    EXPECT_THAT([&] { run(write); },
                testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("iceberg."))));
  }
}

TEST_F(Newcomer, AMissingNameGetsAUsefulHint) {
  EXPECT_ERROR(run("FROM daily"), NotFoundError, "did you mean gold.daily?");
  EXPECT_ERROR(run("DELETE FROM daily"), NotFoundError, "did you mean gold.daily?");
}

TEST_F(Newcomer, AQueryCanNameTablesInText) {
  EXPECT_EQ(row("SELECT operation FROM query_table('gold.daily.snapshots')"), "append");
  EXPECT_EQ(row("SELECT operation FROM query('FROM gold.daily.snapshots')"), "append");
  run("CREATE TEMP MACRO commits(name) AS TABLE SELECT count(*) FROM query_table(name || '.snapshots')");
  EXPECT_EQ(row("FROM commits('gold.daily')"), "1");
}

TEST_F(Newcomer, ReplaceWhereTakesTheDateOfATimestamp) {
  run("CREATE TABLE t (ts TIMESTAMP, n INT); INSERT INTO t VALUES ('2026-01-01 23:59', 1), ('2026-01-02', "
      "2)");
  run("INSERT INTO t REPLACE WHERE ts::DATE = '2026-01-01' VALUES ('2026-01-01 10:00', 3)");
  EXPECT_EQ(sorted("SELECT n FROM t"), (Rows{"2", "3"}));
}

TEST_F(Newcomer, AConstraintIsRefusedByItsName) {
  EXPECT_ERROR(run("ALTER TABLE gold.daily ADD CONSTRAINT pos CHECK (n > 0)"), UnsupportedError, "no CHECK");
  for (const char* statement :
       {"ALTER TABLE gold.daily ADD PRIMARY KEY (n)", "CREATE TABLE k (id INT PRIMARY KEY)",
        "CREATE TABLE k (id INT, CONSTRAINT a PRIMARY KEY (id))"})
    EXPECT_ERROR(run(statement), UnsupportedError, "SET IDENTIFIER FIELDS");
}

TEST_F(Newcomer, AWriteThatCannotBeStagedIsNotPublished) {
  for (const std::string setting : {"spark.wap.branch", "spark.wap.id"}) {
    EXPECT_ERROR(run("SET " + setting + " = audit; INSERT INTO gold.daily VALUES (2)"), InvalidInputError,
                 "write.wap.enabled");
    EXPECT_EQ(row("RESET " + setting + "; FROM gold.daily"), "1");
  }
}

TEST_F(Newcomer, ATagMarksWhereTheChangesStart) {
  run("CREATE TABLE t AS FROM range(100); ALTER TABLE t CREATE TAG done; UPDATE t SET range = -1 WHERE range "
      "= 50");
  EXPECT_EQ(rows("SELECT range, _change_type FROM iceberg_changes('t', 'done', 'main')"),
            (Rows{"50|DELETE", "-1|INSERT"}));
}

TEST_F(Newcomer, ADroppedTableIsRegisteredByItsFolder) {
  run("INSERT INTO gold.daily VALUES (2); DROP TABLE gold.daily");
  run("CALL system.register_table('back', '" + (warehouse / "gold/daily") + "')");
  EXPECT_EQ(sorted("FROM back"), (Rows{"1", "2"}));
}

}  // namespace
}  // namespace bergy::test
