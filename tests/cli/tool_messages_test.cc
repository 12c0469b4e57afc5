#include "cli/program.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using ToolMessages = ProgramTest;

TEST_F(ToolMessages, ANamespaceIsNotTakenForAMissingTable) {
  sql("CREATE NAMESPACE bronze");
  expect_refusal({"erase", "bronze", "--where", "id = 1"}, "bronze is a namespace");
}

TEST_F(ToolMessages, AJobThatFollowsATableLearnsOfAnErasure) {
  const std::string after = sql("CREATE TABLE t AS FROM range(3); SELECT snapshot_id FROM t.snapshots");
  succeed({"erase", "t", "--where", "range = 1", "--yes", "--no-writers"});
  expect_refusal({"sql", "-c", "FROM iceberg_changes('t', " + after + ")"}, "An erasure at ");
}

TEST_F(ToolMessages, RepairTakesNoViewForATable) {
  sql("CREATE VIEW kept AS SELECT 1; CREATE VIEW gone AS SELECT 2; DROP VIEW gone");
  const Outcome outcome = succeed({"check", "--repair", "--yes"});
  EXPECT_THAT(outcome.out + outcome.err, Not(testing::AnyOf(HasSubstr("kept"), HasSubstr("gone"))));
}

TEST_F(ToolMessages, AttachingADatabaseThatIsNoCatalogSaysSo) {
  write("app.db", "");
  sql("CREATE NAMESPACE a");
  const auto warnings_of = [&](const std::string& file) {
    return succeed({"sql", "--attach", "o=sqlite:" + file, "-c", "SHOW NAMESPACES IN o"}).err;
  };
  EXPECT_THAT(warnings_of("app.db"), HasSubstr("holds no Iceberg tables"));
  EXPECT_EQ(warnings_of("warehouse/catalog.db"), "");
}

}  // namespace
}  // namespace bergy::test
