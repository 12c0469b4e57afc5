#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using SqlSettings = SqlTest;

TEST_F(SqlSettings, StepsUnderAKeyAreCountedAcrossARename) {
  run("CREATE TABLE a (n INT); SET idempotency_key = 'k'; INSERT INTO a VALUES (1)");
  run("ALTER TABLE a RENAME TO b; INSERT INTO b VALUES (2)");
  EXPECT_EQ(sorted("FROM b"), (Rows{"1", "2"}));
}

TEST_F(SqlSettings, ASkippedCreationKeepsItsStepUnderAKey) {
  const std::string start = "SET idempotency_key = 'k'; CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS n;";
  run(start);
  for (int attempt = 0; attempt < 2; ++attempt) {
    run(start + "INSERT INTO t VALUES (2)");
    EXPECT_EQ(sorted("FROM t"), (Rows{"1", "2"}));
  }
}

TEST_F(SqlSettings, AKeyIsNotAnExpression) {
  for (const std::string value : {"current_date", "'day-' || 1", "getvariable('day')", "NULL"})
    EXPECT_ERROR(run("SET idempotency_key = " + value), InvalidInputError, "not an expression");
  run("SET idempotency_key = $day", {{"day", "monday"}});
}

TEST_F(SqlSettings, ASnapshotPropertyKeepsItsLetterCase) {
  run("SET SPARK.sql.iceberg.snapshot-property.runId = 'r7'; CREATE TABLE t AS SELECT 1 AS n");
  EXPECT_EQ(row("SELECT summary['runId'] FROM t.snapshots"), "r7");
}

}  // namespace
}  // namespace bergy::test
