// Each statement must ask for the checks that suit it. tests/table/conflict_test.cc has the checks
// themselves.

#include <gmock/gmock.h>

#include "base/formatted.h"
#include "base/text.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

struct Race {
  std::string mode;
  std::string isolation;
  std::string ours;
  std::string theirs;
  /// The values of `n` afterwards, after `conflict: ` if ours must fail.
  std::string expected;
};

using RacingStatements = SqlTest;

TEST_F(RacingStatements, EndAsTheModeAndTheIsolationLevelSay) {
  const std::string cow = "copy-on-write";
  const std::string mor = "merge-on-read";
  const std::string remove = "DELETE FROM t WHERE n = 1";
  const std::string update = "UPDATE t SET n = 7 WHERE n = 1";
  const std::string merge = "MERGE INTO t USING (SELECT 1 AS k) ON n = k WHEN MATCHED THEN UPDATE SET n = 7";
  const std::string insert = "INSERT INTO t VALUES (1, 'a')";
  const std::string drop = "DELETE FROM t WHERE p = 'a'";
  const std::string compact = "CALL system.rewrite_data_files('t', options => map('rewrite-all', 'true'))";
  const std::vector<Race> races = {
      {cow, "serializable", remove, insert, "conflict: 1 1 2 3 9"},
      {mor, "serializable", merge, insert, "conflict: 1 1 2 3 9"},
      {cow, "snapshot", remove, insert, "1 2 3 9"},
      {mor, "snapshot", update, insert, "1 2 3 7 9"},
      {cow, "snapshot", merge, insert, "1 2 3 7 9"},
      {cow, "serializable", update, compact, "conflict: 1 2 3 9"},
      {mor, "serializable", remove, compact, "conflict: 1 2 3 9"},
      {cow, "snapshot", remove, drop, "conflict: 9"},
      {mor, "snapshot", update, drop, "conflict: 9"},
      {mor, "snapshot", remove, drop, "9"},
      {mor, "snapshot", merge, "DELETE FROM t WHERE n = 2", "conflict: 1 3 9"},
      {mor, "serializable", remove, "DELETE FROM t WHERE n < 3", "3 9"},
      {cow, "serializable", drop, insert, "conflict: 1 1 2 3 9"},
      {cow, "snapshot", drop, insert, "1 9"},
      {cow, "serializable", "INSERT OVERWRITE t PARTITION (p = 'a') VALUES (5)", insert, "5 9"},
  };
  const auto other = connect();
  for (const Race& race : races) {
    std::string properties = "'format-version' = '2'";
    for (const char* command : {"delete", "update", "merge"}) {
      properties += formatted(", 'write.{0}.mode' = '{1}', 'write.{0}.isolation-level' = '{2}'", command,
                              race.mode, race.isolation);
    }
    run(
        formatted("DROP TABLE IF EXISTS t PURGE; CREATE TABLE t (n INT, p STRING) PARTITIONED BY (p) "
                  "TBLPROPERTIES ({});"
                  "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a'), (9, 'b'); BEGIN; {}",
                  properties, race.ours));
    run_script(*other, race.theirs);
    std::string outcome;
    try {
      run("COMMIT");
    } catch (const ConflictError&) {
      outcome = "conflict: ";
    }
    EXPECT_EQ(outcome + join(sorted("SELECT n FROM t"), " "), race.expected)
        << race.mode << ", " << race.isolation << ": " << race.ours << " beside " << race.theirs;
  }
}

}  // namespace
}  // namespace bergy::test
