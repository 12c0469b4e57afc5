// A transaction commits only if what it read, of the tables that it changes, is still so.

#include <filesystem>

#include "base/formatted.h"
#include "bergy/bergy.h"
#include "maintain/erase/erase.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Isolation : public SqlTest {
 protected:
  void SetUp() override { run("CREATE TABLE t AS FROM range(1, 4) r(id)"); }

  void elsewhere(const std::string& script) { run_script(*other_, script); }

  /// Holds `ours` open while `theirs` commits.
  void begin_beside(const std::string& ours, const std::string& theirs) {
    run("BEGIN; " + ours);
    elsewhere(theirs);
  }

  /// Makes `wanted` a view of the id 2, and commits `theirs` each of the first `times` that it is read.
  void race_with_input(const std::string& theirs, int times, bool is_stream = false) {
    run("CREATE TABLE source AS SELECT 2::BIGINT AS id");
    const Table source = open_catalog({.warehouse = warehouse.path()}).load_table("source");
    const auto open = [=, this] {
      if (opened++ < times) elsewhere(theirs);
      return source.scan().to_arrow();
    };
    session->set_input("wanted",
                       sql::Input{source.schema(), open, [=, this] { return is_stream && opened > 0; }});
  }

  int opened = 0;

 private:
  std::unique_ptr<sql::Session> other_ = connect();
};

TEST_F(Isolation, AnArchiveJobLosesNoRow) {
  run("CREATE TABLE archive (id BIGINT)");
  begin_beside("INSERT INTO archive FROM t WHERE id < 10; DELETE FROM t WHERE id < 10",
               "INSERT INTO t VALUES (4)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "2", "3", "4"));
  EXPECT_THAT(rows("FROM archive"), IsEmpty());
}

TEST_F(Isolation, ATableRewrittenFromItselfUndoesNoCommit) {
  for (const char* rewrite : {"INSERT OVERWRITE t FROM t", "CREATE OR REPLACE TABLE t AS FROM t",
                              "INSERT OVERWRITE t FROM t TIMESTAMP AS OF '2999-01-01'",
                              "CREATE OR REPLACE TEMP TABLE c AS FROM t; INSERT OVERWRITE t FROM c"}) {
    begin_beside(rewrite, "INSERT INTO t VALUES (4)");
    EXPECT_THROW(run("COMMIT"), ConflictError) << rewrite;
    begin_beside(rewrite, "DELETE FROM t WHERE id = 4");
    EXPECT_THROW(run("COMMIT"), ConflictError) << rewrite;
    EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "2", "3"));
  }
}

TEST_F(Isolation, ADeleteThatFoundNothingIsChecked) {
  const std::string replace_key = "DELETE FROM t WHERE id = 7; INSERT INTO t VALUES (7)";
  begin_beside(replace_key, replace_key);
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_EQ(row("SELECT count(*) FROM t WHERE id = 7"), "1");
}

TEST_F(Isolation, ASubqueryAndACountFromMetadataAreReads) {
  run("INSERT INTO t VALUES (10)");
  begin_beside("DELETE FROM t WHERE id = 10 AND EXISTS (FROM t WHERE id = 1)",
               "DELETE FROM t WHERE id = 1 AND EXISTS (FROM t WHERE id = 10)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  begin_beside("INSERT INTO t SELECT 100 + count(*) FROM t", "INSERT INTO t VALUES (20)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("10", "2", "20", "3"));
}

TEST_F(Isolation, CommitsThatCannotAlterTheReadsAreNoConflict) {
  run("CREATE TABLE copy (id BIGINT)");
  begin_beside("INSERT INTO copy FROM t", "DELETE FROM t WHERE id = 1");
  run("COMMIT");
  begin_beside("INSERT INTO t SELECT id + 10 FROM t WHERE id = 2", "INSERT INTO t VALUES (50)");
  run("COMMIT");
  begin_beside("INSERT INTO t SELECT max(id) + 1 FROM t",
               "CALL system.rewrite_data_files('t', options => map('rewrite-all', 'true'))");
  run("COMMIT");
  EXPECT_THAT(sorted("FROM copy"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(sorted("FROM t"), ElementsAre("12", "2", "3", "50", "51"));
}

TEST_F(Isolation, AnErasedRowDoesNotComeBack) {
  run("BEGIN; CREATE TEMP TABLE cleaned AS FROM t");
  const maintain::Job job{catalog::open({.warehouse = warehouse.path()}), "default.t"};
  maintain::Erasure(job, "id = 2").run(false);
  EXPECT_THROW(run("CREATE OR REPLACE TABLE t AS FROM cleaned; COMMIT"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "3"));
}

TEST_F(Isolation, OnlyRowsThatWereSeenArePublishedOrTagged) {
  run("ALTER TABLE t CREATE BRANCH b");
  begin_beside("INSERT INTO t.branch_b VALUES (4); CALL system.fast_forward('t', 'main', 'b')",
               "INSERT INTO t.branch_b VALUES (666)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  begin_beside("ALTER TABLE t CREATE TAG audited", "INSERT INTO t VALUES (667)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "2", "3", "667"));
}

TEST_F(Isolation, ARevertRestoresNoFileThatHasExpired) {
  run("DELETE FROM t WHERE id = 2");
  begin_beside(formatted("CALL system.revert_snapshot('t', {})", row("SELECT snapshot_id FROM t.refs")),
               "CALL system.expire_snapshots('t', older_than => now(), retain_last => 1)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "3"));
}

TEST_F(Isolation, ACommitNamesNoFileThatWasDeleted) {
  run("BEGIN; INSERT INTO t VALUES (4)");
  std::filesystem::remove(row("SELECT _file FROM t WHERE id = 4"));
  EXPECT_ERROR(run("COMMIT"), ConflictError, "was deleted meanwhile");
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "2", "3"));
}

TEST_F(Isolation, AllTablesAreSeenAtOneMoment) {
  run("CREATE TABLE b (id BIGINT)");
  begin_beside("FROM t", "BEGIN; INSERT INTO b FROM t; DELETE FROM t; COMMIT; CREATE TABLE c AS FROM b");
  EXPECT_EQ(row("SELECT count(*) FROM (FROM t UNION ALL FROM b)"), "3");
  EXPECT_ERROR(run("FROM c"), NotFoundError, "after this transaction began");
  EXPECT_EQ(row("ROLLBACK; SELECT count(*) FROM c"), "3");
}

TEST_F(Isolation, TheMomentOutlastsItsMetadataFile) {
  run("CREATE TABLE b TBLPROPERTIES ('write.metadata.delete-after-commit.enabled' = 'true', "
      "'write.metadata.previous-versions-max' = '1') AS SELECT 0 AS id");
  begin_beside("FROM t", "INSERT INTO b VALUES (1); INSERT INTO b VALUES (2); INSERT INTO b VALUES (3)");
  EXPECT_THAT(rows("FROM b"), ElementsAre("0"));
}

TEST_F(Isolation, ALoneStatementThatLosesIsRunAgain) {
  race_with_input("INSERT INTO t VALUES (2)", 2);
  run("UPDATE t SET id = 20 WHERE id IN (FROM wanted)");
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "20", "20", "20", "3"));
}

TEST_F(Isolation, ALoneStatementIsRunTenTimesAtMost) {
  race_with_input("INSERT INTO t VALUES (2)", 100);
  EXPECT_THROW(run("UPDATE t SET id = 20 WHERE id IN (FROM wanted)"), ConflictError);
  EXPECT_EQ(opened, 10);
  EXPECT_THAT(rows("FROM t WHERE id = 20"), IsEmpty());
}

TEST_F(Isolation, AStatementThatUsedUpAStreamIsNotRunAgain) {
  race_with_input("INSERT INTO t VALUES (2)", 1, true);
  EXPECT_THROW(run("DELETE FROM t WHERE id NOT IN (FROM wanted)"), ConflictError);
  EXPECT_THAT(sorted("FROM t"), ElementsAre("1", "2", "2", "3"));
}

}  // namespace
}  // namespace bergy::test
