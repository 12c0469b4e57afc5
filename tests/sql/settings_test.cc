#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using SqlSettings = SqlTest;

TEST_F(SqlSettings, StepsUnderAKeyAreCountedAcrossARename) {
  run("CREATE TABLE a (n INT); SET idempotency_key = 'k'; INSERT INTO a VALUES (1)");
  run("ALTER TABLE a RENAME TO b; INSERT INTO b VALUES (2)");
  EXPECT_EQ(sorted("FROM b"), (Rows{"1", "2"}));
}

}  // namespace
}  // namespace bergy::test
