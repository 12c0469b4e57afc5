#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Explain : public SqlTest {
 protected:
  Explain() {
    run("CREATE TABLE t (p INT, n INT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 1), (1, 9), (2, 2), (2, "
        "8)");
  }
};

TEST_F(Explain, AWriteSaysWhatItWouldDoAndChangesNothing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"INSERT INTO t FROM t", "Inserts into default.t."},
      {"INSERT OVERWRITE t FROM t", "Overwrites default.t."},
      {"INSERT INTO t REPLACE WHERE p = 1 VALUES (1, 5)", "Replaces the rows where p = 1."},
      {"DELETE FROM t WHERE p = 1", "Files to read: 1 of 2"},
      {"DELETE FROM t WHERE n % 2 = 1", "write.delete.mode is copy-on-write"},
      {"WITH s AS (SELECT 1 AS k) UPDATE t SET n = 0 WHERE p IN (FROM s)", "Updates default.t."},
      {"MERGE INTO t USING (SELECT 1 AS n) s ON t.n = s.n WHEN MATCHED THEN DELETE",
       "Merges into default.t."},
      {"TRUNCATE TABLE t", "Removes every row."},
      {"CREATE TABLE u AS FROM t", "Creates default.u."},
      {"CREATE OR REPLACE TABLE t (a INT)", "Replaces default.t."},
  };
  const std::vector<std::string> files = warehouse.files("");
  for (const auto& [statement, said] : cases) {
    EXPECT_THAT(row("EXPLAIN " + statement), HasSubstr(said));
    EXPECT_ERROR(run("EXPLAIN ANALYZE " + statement), UnsupportedError, "would run the statement");
  }
  EXPECT_THROW(run("EXPLAIN DROP TABLE t; EXPLAIN ANALYZE DROP TABLE t"), UnsupportedError);
  EXPECT_ERROR(run("EXPLAIN UPDATE t SET nope = 1"), Error, "nope");
  EXPECT_EQ(warehouse.files(""), files);
  EXPECT_EQ(row("SELECT sum(n), (SELECT count(*) FROM t.snapshots) FROM t"), "20|1");
}

TEST_F(Explain, AWriteIsNoStepOfATransactionOrOfAKey) {
  run("BEGIN; EXPLAIN DELETE FROM t; INSERT INTO t VALUES (3, 100); COMMIT");
  run("SET idempotency_key = 'k'; EXPLAIN INSERT INTO t VALUES (3, 1000); INSERT INTO t VALUES (3, 1000)");
  run("SET idempotency_key = 'k'; INSERT INTO t VALUES (3, 1000)");
  EXPECT_EQ(row("SELECT sum(n) FROM t"), "1120");
}

TEST_F(Explain, SaysWhenAFilterCouldNotPrune) {
  EXPECT_THAT(row("EXPLAIN FROM t WHERE p = 1"),
              AllOf(HasSubstr("Files to read: 1 of 2"), Not(HasSubstr("Cannot")), Not(HasSubstr("no file"))));
  EXPECT_THAT(row("EXPLAIN FROM t WHERE n = 5"), AllOf(HasSubstr("Pruned no file"), HasSubstr("2 of 2")));
  EXPECT_THAT(row("EXPLAIN FROM t WHERE n % 2 = 1"),
              AllOf(HasSubstr("Cannot prune by"), HasSubstr("2 of 2")));
  // Each file has one value of `p`, on which the condition is tried.
  EXPECT_THAT(row("EXPLAIN FROM t WHERE p % 2 = 1"), AllOf(HasSubstr("1 of 2"), Not(HasSubstr("Cannot"))));
}

}  // namespace
}  // namespace bergy::test
