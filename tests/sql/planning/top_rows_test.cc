// ORDER BY ... LIMIT reads the files and row groups that have its rows, and no others.

#include "support/scan_fixture.h"

namespace bergy::test {
namespace {

using TopRows = ScanTest;

TEST_F(TopRows, OpensOnlyTheNewestOrTheOldestFile) {
  run("CREATE TABLE t PARTITIONED BY (truncate(5000, id)) AS SELECT i AS id, i / 2 AS half FROM range(25000) "
      "r(i)");
  remove_data_files({"=0/", "=20000/"});
  EXPECT_EQ(rows("SELECT id FROM t ORDER BY id DESC LIMIT 2 OFFSET 1"), (Rows{"24998", "24997"}));
  EXPECT_EQ(rows("SELECT id FROM t WHERE id > 7 ORDER BY half NULLS FIRST, id LIMIT 2"), (Rows{"8", "9"}));
  // With a condition that no filter says, the top-N itself finds the boundary.
  EXPECT_EQ(rows("SET threads = 1; SELECT id FROM t WHERE id % 10 = 0 ORDER BY half DESC LIMIT 1"),
            Rows{"24990"});
}

TEST_F(TopRows, StartsAtTheRowGroupWithTheExtreme) {
  run("SET threads = 1; CREATE TABLE t TBLPROPERTIES ('write.parquet.row-group-limit' = '40000', "
      "'write.parquet.compression-codec' = 'uncompressed') AS "
      "SELECT -abs(i - 100000) AS height, md5(i::STRING) AS filler FROM range(200000) r(i)");
  const std::string query = "SELECT height, len(filler) FROM t ORDER BY height DESC LIMIT 3";
  EXPECT_EQ(rows(query), (Rows{"0|32", "-1|32", "-1|32"}));
  EXPECT_THAT(analyze(query), testing::ContainsRegex("Row groups skipped: [4-9] of"));
}

TEST_F(TopRows, LeavesAnInnerLimitItsRows) {
  run("CREATE TABLE t PARTITIONED BY (truncate(5000, id)) AS SELECT 0::BIGINT AS id;"
      "INSERT INTO t FROM range(1, 5000); INSERT INTO t FROM range(5000, 10000)");
  EXPECT_EQ(row("FROM (FROM t LIMIT 100) ORDER BY id DESC LIMIT 1"), "99");
  EXPECT_EQ(row("SELECT count(*) FROM (FROM t ORDER BY id LIMIT 4000) JOIN (VALUES (7000), (7001)) v(id) "
                "USING (id)"),
            "0");
  EXPECT_EQ(row("SELECT count(*) FROM (FROM t LIMIT 4000) JOIN (VALUES (7000), (7001)) v(id) USING (id)"),
            "0");
}

}  // namespace
}  // namespace bergy::test
