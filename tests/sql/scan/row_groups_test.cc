// Selective filters over files of many row groups, where a reader skips most of each.

#include "support/sql_fixture.h"

#include "base/formatted.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;

class ManyRowGroups : public SqlTest {
 protected:
  void create_orders(const std::string& failed_ids, const std::string& mode = "copy-on-write") {
    run(
        formatted("CREATE OR REPLACE TABLE t TBLPROPERTIES ('write.update.mode' = '{1}', "
                  "'write.merge.mode' = '{1}') AS "
                  "SELECT i AS id, i * 10 AS amount, "
                  "CASE WHEN i IN ({0}) THEN 'failed' WHEN i % 2 = 0 THEN 'done' ELSE 'open' END AS status "
                  "FROM range(600000) r(i)",
                  failed_ids, mode));
  }
};

TEST_F(ManyRowGroups, RareValuesComeWithTheirOwnRows) {
  create_orders("200000, 300000");
  EXPECT_THAT(sorted("FROM t WHERE status = 'failed'"),
              ElementsAre("200000|2000000|failed", "300000|3000000|failed"));
  create_orders("300000");
  EXPECT_EQ(row("SELECT id FROM t WHERE status = 'failed'"), "300000");
}

TEST_F(ManyRowGroups, ChangesHitTheRowsThatMatch) {
  for (const std::string mode : {"copy-on-write", "merge-on-read"}) {
    create_orders("200000, 300000", mode);
    run("UPDATE t SET amount = amount + 1 WHERE status = 'failed'");
    EXPECT_THAT(sorted("FROM t WHERE amount % 10 > 0"),
                ElementsAre("200000|2000001|failed", "300000|3000001|failed"));
    EXPECT_EQ(row("SELECT count(*), count(DISTINCT id) FROM t"), "600000|600000");
  }
}

TEST_F(ManyRowGroups, NestedColumnsAreSkippedInStep) {
  const std::string source =
      "(SELECT i AS id, (hash(i) % 5000)::INT AS k, CASE WHEN i % 11 > 0 THEN 's' || hash(i + 1) % 3000 END "
      "AS s, MAP {'k': i} AS m, [i, i + 1] AS l FROM range(30000) r(i))";
  run("CREATE TABLE t TBLPROPERTIES ('write.parquet.row-group-limit' = '5000') AS FROM " + source);
  const std::string where = " WHERE k < 731 AND s LIKE 's115%'";
  const Rows expected = sorted("FROM " + source + where);
  ASSERT_FALSE(expected.empty());
  EXPECT_EQ(sorted("FROM t" + where), expected);
}

}  // namespace
}  // namespace bergy::test
