// MERGE WITH SCHEMA EVOLUTION changes the columns and the rows in one commit, or neither.
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

constexpr const char* kUpsert = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

class EvolvingMerge : public SqlTest {
 protected:
  void SetUp() override { run("CREATE TABLE t (id INT, v INT); INSERT INTO t VALUES (1, 1), (2, 2)"); }

  static std::string merge(const std::string& source, const std::string& clauses = kUpsert,
                           const std::string& target = "t") {
    return "MERGE WITH SCHEMA EVOLUTION INTO " + target + " AS t USING (" + source + ") s ON t.id = s.id " +
           clauses;
  }

  std::string columns() {
    std::string text;
    for (const sql::ResultColumn& column : run("FROM t").columns)
      text += column.name + " " + column.type + ";";
    return text;
  }

  size_t commits() { return warehouse.files(".metadata.json").size(); }
};

TEST_F(EvolvingMerge, AddsAndWidensInOneCommit) {
  run("CREATE TEMP TABLE s AS FROM (VALUES (1, 5000000000, 'a'), (3, 6, 'b')) v(id, V, note)");
  const size_t before = commits();
  run(merge("FROM s"));
  EXPECT_EQ(commits(), before + 1);
  EXPECT_EQ(columns(), "id INTEGER;v BIGINT;note VARCHAR;");
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|5000000000|a", "2|2|NULL", "3|6|b"}));
}

TEST_F(EvolvingMerge, AFailureOrAnExplanationLeavesTheColumns) {
  const size_t before = commits();
  EXPECT_ERROR(run(merge("SELECT 1 AS id, 'a' AS note FROM range(2)")), Error, "more than one");
  EXPECT_ERROR(run(merge("SELECT 1 AS id, 'a' AS note, 1.5 AS v")), InvalidInputError, "cannot change 'v'");
  EXPECT_THAT(row("EXPLAIN " + merge("SELECT 1 AS id, 'a' AS note")),
              testing::HasSubstr("Adds or widens note"));
  run("BEGIN;" + merge("SELECT 1 AS id, 'a' AS note") + "; ROLLBACK");
  EXPECT_EQ(commits(), before);
  EXPECT_EQ(columns(), "id INTEGER;v INTEGER;");
}

TEST_F(EvolvingMerge, AColumnThatTheSourceLacksStaysOrTakesItsDefault) {
  run("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3'); ALTER TABLE t ALTER v SET DEFAULT 9");
  run(merge("FROM (VALUES (1), (3)) v(id)"));
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|1", "2|2", "3|9"}));
}

TEST_F(EvolvingMerge, TakesOnlyWhatAClauseCopies) {
  const std::string source = "SELECT 1 AS id, 7::BIGINT AS v, 'x' AS a, 'y' AS b, {c: 1, d: 2} AS nest";
  EXPECT_ERROR(run(merge(source, "WHEN MATCHED THEN UPDATE SET a = s.b")), Error, "'a'");
  run(merge(source, "WHEN MATCHED THEN UPDATE SET t.a = s.a, nest.d = s.nest.d, v = s.v + 1"));
  EXPECT_EQ(columns(), "id INTEGER;v INTEGER;a VARCHAR;nest STRUCT(d INTEGER);");
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|8|x|{'d': 2}", "2|2|NULL|NULL"}));
  EXPECT_ERROR(run(merge("SELECT 1 AS id, {e: 1} AS nest")), InvalidInputError, "has no field d");
}

TEST_F(EvolvingMerge, LeavesTypesThatSqlSpellsAlike) {
  run("ALTER TABLE t ADD COLUMNS (f FIXED(1), u UUID)");
  run(merge("SELECT 1::TINYINT AS id, X'61' AS f, '00000000-0000-0000-0000-000000000001' AS u"));
  EXPECT_EQ(row("FROM t WHERE id = 1"), "1|1|a|00000000-0000-0000-0000-000000000001");
}

TEST_F(EvolvingMerge, LosesWholeToAWriterThatAddsAColumn) {
  const std::string ours = merge("SELECT 1 AS id, 5 AS v, 'a' AS note");
  run("BEGIN;" + ours);
  run_script(*connect(), merge("SELECT 3 AS id, 3 AS v, 7 AS other"));
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|1|NULL", "2|2|NULL", "3|3|7"}));
  run(ours);
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|5|NULL|a", "2|2|NULL|NULL", "3|3|7|NULL"}));
}

TEST_F(EvolvingMerge, LosesWholeToAWriterThatChangesItsRows) {
  run("BEGIN;" + merge("SELECT 1 AS id, 5 AS v, 'a' AS note"));
  run_script(*connect(), "UPDATE t SET v = 9 WHERE id = 1");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|9", "2|2"}));
}

TEST_F(EvolvingMerge, IsOneStepUnderAKey) {
  const std::string job = "SET idempotency_key = 'k';" + merge("SELECT 3 AS id, 'a' AS note");
  run(job + "; RESET idempotency_key; ALTER TABLE t DROP COLUMN note; DELETE FROM t WHERE id = 3");
  run(job);
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|1", "2|2"}));
}

TEST_F(EvolvingMerge, DoesNotChangeMainThroughABranchNorAgainstTheTablesWill) {
  const std::string source = "SELECT 1 AS id, 5 AS v, 'a' AS note";
  run("ALTER TABLE t CREATE BRANCH b");
  EXPECT_ERROR(run(merge(source, kUpsert, "t.branch_b")), UnsupportedError, "ALTER TABLE first");
  run("ALTER TABLE t SET TBLPROPERTIES ('write.spark.auto-schema-evolution.enabled' = 'false');" +
      merge(source));
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|5", "2|2"}));
}

}  // namespace
}  // namespace bergy::test
