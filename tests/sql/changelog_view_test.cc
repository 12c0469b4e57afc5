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

}  // namespace
}  // namespace bergy::test
