#include <chrono>
#include <thread>

#include "base/formatted.h"
#include "base/time/clock.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using SqlChangelogView = SqlTest;

TEST_F(SqlChangelogView, AKeyMayBeAFieldOfAStruct) {
  run("CREATE TABLE t (id INT, who STRUCT<id: INT NOT NULL> NOT NULL)");
  run("ALTER TABLE t SET IDENTIFIER FIELDS who.id");
  run("INSERT INTO t VALUES (1, named_struct('id', 7)); UPDATE t SET id = 2");
  for (const std::string key : {"compute_updates => true", "identifier_columns => array('who.id')"}) {
    run("CALL system.create_changelog_view('t', " + key + ")");
    EXPECT_EQ(sorted("SELECT id, _change_type FROM t_changes"),
              (Rows{"1|INSERT", "1|UPDATE_BEFORE", "2|UPDATE_AFTER"}));
  }
}

/// A time in milliseconds that lies strictly between the commits before it and those after.
std::string border() {
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(3)); };
  pause();
  std::string now = std::to_string(now_ms());
  pause();
  return now;
}

std::string window(const std::string& option, const std::string& time) {
  return formatted(
      "CALL system.create_changelog_view('t', options => map('{}', '{}')); SELECT id FROM t_changes", option,
      time);
}

TEST_F(SqlChangelogView, ARowIsInTheWindowInWhichItWasPublished) {
  run("CREATE TABLE t (id INT)");
  const std::string before_all = border();
  run("INSERT INTO t VALUES (1); ALTER TABLE t CREATE BRANCH b; INSERT INTO t.branch_b VALUES (2)");
  const std::string before_publishing = border();
  run("CALL system.fast_forward('t', 'main', 'b')");
  EXPECT_EQ(sorted(window("end-timestamp", before_publishing)), Rows{"1"});
  EXPECT_EQ(sorted(window("start-timestamp", before_publishing)), Rows{"2"});
  EXPECT_EQ(sorted(window("end-timestamp", before_all)), Rows());
  EXPECT_EQ(sorted(window("start-timestamp", before_all)), (Rows{"1", "2"}));
}

TEST_F(SqlChangelogView, AWindowThatStartsInExpiredHistoryIsRefused) {
  run("CREATE TABLE t AS SELECT 1 id");
  const std::string start = border();
  run("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)");
  run(formatted("CALL system.expire_snapshots('t', older_than => epoch_ms({}))", border()));
  EXPECT_ERROR(run(window("start-timestamp", start)), InvalidInputError, "no longer reaches back");
}

using PairedChanges = SqlTest;

TEST_F(PairedChanges, AKeyAloneAsksForUpdatesAndARewrittenColumnIsRefused) {
  run("CREATE TABLE a AS SELECT 1 AS id, 10 AS v; UPDATE a SET v = 20");
  EXPECT_THAT(sorted("SELECT v, _change_type FROM iceberg_changes('a', identifier_columns => ['id'])"),
              testing::ElementsAre("10|INSERT", "10|UPDATE_BEFORE", "20|UPDATE_AFTER"));
  run("ALTER TABLE a ALTER COLUMN v TYPE STRING USING v::STRING");
  EXPECT_ERROR(run("FROM a.changes"), InvalidInputError, "'v' has got another type");
  run("ALTER TABLE a CREATE TAG rewritten; UPDATE a SET v = 'x'");
  EXPECT_THAT(sorted("SELECT v FROM iceberg_changes('a', 'rewritten')"), testing::ElementsAre("20", "x"));
}

}  // namespace
}  // namespace bergy::test
