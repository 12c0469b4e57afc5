#include "base/formatted.h"
#include "base/text.h"
#include "support/errors.h"
#include "support/file_versions.h"
#include "support/scan_fixture.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;

class TableScanTest : public ScanTest {
 protected:
  std::string folder() { return warehouse / "default/t"; }
};

TEST_F(TableScanTest, FindsNanAndBothZeros) {
  run("CREATE TABLE t (id INT, d DOUBLE) TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.d' = "
      "'true');"
      "INSERT INTO t VALUES (1, 1.0), (2, 'nan'::DOUBLE); INSERT INTO t VALUES (3, '-0.0'::DOUBLE)");
  EXPECT_EQ(sorted("SELECT id FROM t WHERE d > 5"), Rows{"2"});
  EXPECT_EQ(sorted("SELECT id FROM t WHERE d <> 1"), (Rows{"2", "3"}));
  EXPECT_EQ(sorted("SELECT id FROM t WHERE d = 0"), Rows{"3"});
  EXPECT_EQ(sorted("SELECT id FROM t WHERE d < 0"), Rows{});
  EXPECT_EQ(row("SELECT max(d) FROM t"), "nan");
}

TEST_F(TableScanTest, FindsEachZeroByTheOtherThoughTheirBoundsDiffer) {
  run("CREATE TABLE t (d DOUBLE) TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.d' = 'true');"
      "INSERT INTO t VALUES ('-0.0'::DOUBLE); INSERT INTO t VALUES ('0.0'::DOUBLE)");
  EXPECT_EQ(sorted("SELECT readable_metrics.d.lower_bound, readable_metrics.d.upper_bound FROM t.files"),
            (Rows{"-0.0|-0.0", "0.0|0.0"}));
  for (const std::string filter : {"d = 0", "d = '-0.0'::DOUBLE", "d >= 0", "d <= '-0.0'::DOUBLE"})
    EXPECT_EQ(sorted("FROM t WHERE " + filter), (Rows{"-0.0", "0.0"})) << filter;
  EXPECT_EQ(rows("FROM t WHERE d < 0"), Rows{});
}

TEST_F(TableScanTest, OrdersUuidsAsUnsignedBytes) {
  const std::string low = "10000000-0000-0000-0000-000000000000";
  const std::string high = "80000000-0000-0000-0000-000000000000";
  run(formatted("CREATE TABLE t (u UUID); INSERT INTO t VALUES ('{}'), ('{}')", high, low));
  EXPECT_EQ(row("SELECT readable_metrics.u.lower_bound, readable_metrics.u.upper_bound FROM t.files"),
            low + "|" + high);
  EXPECT_EQ(row(formatted("FROM t WHERE u < '{}'", high)), low);
  EXPECT_EQ(row(formatted("FROM t WHERE u > '{}'", low)), high);
}

TEST_F(TableScanTest, KeepsATruncatedPartitionUnderALongerNegatedPrefix) {
  run("CREATE TABLE t (s STRING) PARTITIONED BY (truncate(2, s)); INSERT INTO t VALUES ('help'), ('heat')");
  EXPECT_EQ(rows("FROM t WHERE s NOT LIKE 'hel%'"), Rows{"heat"});
}

TEST_F(TableScanTest, FindsBytesBehindABloomFilter) {
  run("CREATE TABLE t (id INT, b BINARY) TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.b' = "
      "'true');"
      "INSERT INTO t VALUES (1, unhex('00')), (2, unhex('8001'))");
  EXPECT_EQ(rows("SELECT id FROM t WHERE b = unhex('00')"), Rows{"1"});
}

TEST_F(TableScanTest, TakesNothingFromFolderNames) {
  run("CREATE TABLE t (p STRING) PARTITIONED BY (p); INSERT INTO t VALUES ('a/b c'), ('null'), (NULL), "
      "('*')");
  EXPECT_EQ(sorted("SELECT p FROM t"), (Rows{"*", "NULL", "a/b c", "null"}));
  EXPECT_EQ(row("SELECT _partition.p, _spec_id, _pos, _file LIKE '%/p=a\\%2Fb+c/%' ESCAPE '\\' FROM t WHERE "
                "p > 'a' AND p < 'b'"),
            "a/b c|0|0|true");
}

TEST_F(TableScanTest, KeepsScansOfDifferentTablesAndSnapshotsApart) {
  run("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 2 AS x");
  EXPECT_EQ(row("SELECT (SELECT sum(x + 1) FROM a GROUP BY x), (SELECT sum(x + 1) FROM b GROUP BY x)"),
            "2|3");
}

TEST_F(TableScanTest, AnswersCountsAndExtremesFromMetadata) {
  run("CREATE TABLE t (p STRING, n INT, ts TIMESTAMP, s STRING) PARTITIONED BY (p, day(ts));"
      "INSERT INTO t VALUES ('a', 5, '2024-01-01 10:00', 'x'), ('a', NULL, '2024-01-02 10:00', 'y'), ('b', "
      "-3, '2024-01-02 11:00', 'z')");
  remove_data_files();
  EXPECT_EQ(row("SELECT count(*), min(n), max(n), max(ts) FROM t"), "3|-3|5|2024-01-02 11:00:00");
  EXPECT_EQ(row("SELECT count(*), min(n) FROM t WHERE p = 'a'"), "2|5");
  EXPECT_EQ(row("SELECT count(*) FROM t WHERE ts >= '2024-01-02'"), "2");
  EXPECT_EQ(row("SELECT count(*), min(n) FROM t WHERE p = 'c'"), "0|NULL");
  EXPECT_ERROR(run("SELECT sum(n) FROM t"), NotFoundError, ".parquet");
}

TEST_F(TableScanTest, DoesNotTakeBoundsForValues) {
  for (const char* version : {"2", "3"}) {
    run(
        formatted("CREATE OR REPLACE TABLE t (n INT, s STRING) TBLPROPERTIES ('format-version' = '{}', "
                  "'write.delete.mode' = 'merge-on-read');"
                  "INSERT INTO t VALUES (1, repeat('a', 20)), (2, 'a'), (3, 'a'); DELETE FROM t WHERE n = 3",
                  version));
    EXPECT_EQ(row("SELECT count(*), max(n) FROM t"), "2|2");
    EXPECT_EQ(row("SELECT count(*) FROM t"), "2");
    EXPECT_EQ(row("SELECT max(s) FROM t"), std::string(20, 'a'));
  }
}

TEST_F(TableScanTest, DoesNotSubtractDeletesThatACompactionHasApplied) {
  // The second file keeps the shared delete file in the table.
  run("CREATE TABLE t (id INT) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', "
      "'write.delete.granularity' = 'partition');"
      "INSERT INTO t FROM range(100); INSERT INTO t VALUES (100), (101);"
      "DELETE FROM t WHERE id < 10 OR id = 100;"
      "CALL system.rewrite_data_files('t', where => 'id < 100', options => map('rewrite-all', 'true'))");
  ASSERT_EQ(sorted("SELECT content, record_count FROM t.files"), (Rows{"0|2", "0|90", "1|11"}));
  EXPECT_EQ(row("SELECT count(*) FROM t WHERE id < 100"), "90");
  EXPECT_EQ(row("SELECT count(*) FROM t"), "91");
}

TEST_F(TableScanTest, CountsPositionsFromTheStartOfTheFile) {
  run("SET threads = 1; CREATE TABLE t (id BIGINT) TBLPROPERTIES ('format-version' = '3', "
      "'write.delete.mode' = 'merge-on-read',"
      " 'write.parquet.row-group-size-bytes' = '1000'); INSERT INTO t SELECT * FROM range(30000); DELETE "
      "FROM t WHERE id = 25000");
  EXPECT_EQ(row("SELECT count(*), count(*) FILTER (_pos = id) FROM t WHERE id >= 20000"), "9999|9999");
  EXPECT_EQ(row("SELECT pos FROM t.position_deletes"), "25000");
  EXPECT_EQ(row("SELECT _row_id FROM t WHERE id = 25001"), "25001");
  EXPECT_THAT(analyze("SELECT * FROM t WHERE id >= 20000"),
              testing::ContainsRegex("Row groups skipped: [1-9]"));
}

TEST_F(TableScanTest, NeverEvaluatesAConditionOnADeletedRow) {
  run("CREATE TABLE t (s STRING) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');"
      "INSERT INTO t VALUES ('1'), ('oops'), ('3'); DELETE FROM t WHERE s = 'oops'");
  EXPECT_EQ(rows("SELECT s FROM t WHERE s::INT > 1"), Rows{"3"});
}

TEST_F(TableScanTest, ProjectsByFieldIdUnderFilters) {
  run("CREATE TABLE t (a INT, b INT, v STRING, f FLOAT) TBLPROPERTIES ('format-version' = '3'); INSERT INTO "
      "t VALUES (-2, 2, 'old', 0.1);"
      "ALTER TABLE t DROP COLUMN v; ALTER TABLE t ADD COLUMN v STRING; ALTER TABLE t ADD COLUMN c INT "
      "DEFAULT 42;"
      "ALTER TABLE t ALTER COLUMN a TYPE BIGINT; ALTER TABLE t ALTER COLUMN f TYPE DOUBLE;"
      "ALTER TABLE t RENAME COLUMN a TO x; ALTER TABLE t RENAME COLUMN b TO a; ALTER TABLE t RENAME COLUMN x "
      "TO b");
  EXPECT_EQ(row("SELECT a, b, v, c FROM t WHERE a = 2 AND b < 0 AND v IS NULL AND c = 42"), "2|-2|NULL|42");
  EXPECT_EQ(row("SELECT a FROM t WHERE f = 0.10000000149011612::DOUBLE AND c IS NOT NULL"), "2");
  EXPECT_EQ(row("SELECT a, b FROM t.changes WHERE a = 2 AND v IS NULL"), "2|-2");
  EXPECT_EQ(rows("SELECT a FROM t WHERE c IS NULL"), Rows{});
}

TEST_F(TableScanTest, WidensPartitionValuesWrittenBeforeAPromotion) {
  run("CREATE TABLE t (n INT, f FLOAT) PARTITIONED BY (n, f); INSERT INTO t VALUES (-2, 0.1);"
      "ALTER TABLE t ALTER COLUMN n TYPE BIGINT; ALTER TABLE t ALTER COLUMN f TYPE DOUBLE;"
      "INSERT INTO t VALUES (-2, 0.10000000149011612::DOUBLE), (4294967294, 0.1)");
  EXPECT_EQ(sorted("SELECT partition.n, partition.f, file_count FROM t.partitions"),
            (Rows{"-2|0.10000000149011612|2", "4294967294|0.1|1"}));
  EXPECT_EQ(rows("SELECT f FROM t WHERE n = -2"), Rows(2, "0.10000000149011612"));
  EXPECT_EQ(rows("SELECT n FROM t WHERE f = 0.10000000149011612::DOUBLE"), Rows(2, "-2"));
  EXPECT_EQ(rows("SELECT n FROM t WHERE n > 0 OR f = 0.1::DOUBLE"), Rows{"4294967294"});
}

TEST_F(TableScanTest, ReportsWhatEachStageSkipped) {
  run("CREATE TABLE t (p INT, n INT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 1);"
      "INSERT INTO t VALUES (2, 2), (3, 3); INSERT INTO t VALUES (3, 30)");
  EXPECT_THAT(analyze("SELECT * FROM t WHERE p = 3 AND n < 10"),
              HasSubstr("Manifests skipped: 1 of 3 Files skipped: 3 of 4 1 with a manifest 1 by partition 1 "
                        "by statistics"));
  EXPECT_THAT(analyze("SELECT * FROM t JOIN (SELECT unnest([30]) AS k) ON n = k"),
              HasSubstr("3 at run time"));
}

TEST_F(TableScanTest, EstimatesDistinctValuesFromBounds) {
  run("CREATE TABLE t AS SELECT range AS id, 100 + range % 8 AS kind FROM range(4000)");
  EXPECT_THAT(join(rows("EXPLAIN SELECT id FROM t WHERE kind = 103"), " "), HasSubstr("~500 rows"));
}

TEST_F(TableScanTest, NamesADamagedDataFile) {
  run("CREATE TABLE t AS SELECT md5(i::STRING) AS s FROM range(5000) r(i)");
  const std::string path = warehouse / warehouse.files(".parquet")[0];
  const std::string whole = read_file(path);
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), std::string(),
                                     whole.substr(0, 4) + std::string(200, '\xFF') + whole.substr(204)}) {
    write_file(path, damaged);
    EXPECT_ERROR(run("SELECT max(s) FROM t"), CorruptFileError, path);
  }
}

TEST_F(TableScanTest, ReadsAFolderAtAnySnapshot) {
  run("CREATE TABLE t AS SELECT 1 AS n");
  const std::string first = row("SELECT snapshot_id FROM t.snapshots");
  run("INSERT INTO t VALUES (2)");
  EXPECT_EQ(sorted(formatted("FROM iceberg_scan('{}')", folder())), (Rows{"1", "2"}));
  EXPECT_EQ(rows(formatted("FROM iceberg_scan('{}', snapshot_from_id = {})", folder(), first)), Rows{"1"});
  EXPECT_ERROR(run(formatted("FROM iceberg_scan('{}', snapshot_from_timestamp = '2001-01-01')", folder())),
               NotFoundError, "had no snapshot at 2001-01-01 00:00:00 UTC");
  EXPECT_ERROR(run("FROM iceberg_scan('nowhere')"), NotFoundError, "nowhere");
}

TEST_F(TableScanTest, TakesColumnsFromTheCacheUnlessToldToReadTheFiles) {
  run("CREATE TABLE t AS SELECT i AS n, 'kind ' || i % 3 AS kind FROM range(50000) r(i)");
  wait_until_files_have_versions();
  const std::string query = "SELECT sum(n), max(kind) FROM t";
  for (int run = 0; run < 2; ++run) EXPECT_THAT(analyze(query), testing::Not(HasSubstr("cache")));
  EXPECT_THAT(analyze(query), HasSubstr("Values from the cache: 100000"));
  EXPECT_EQ(row(query), "1249975000|kind 2");
  run("SET iceberg_reader = 'library'");
  EXPECT_THAT(analyze(query), testing::Not(HasSubstr("cache")));
  EXPECT_ERROR(run("SET iceberg_reader = 'duckdb'"), InvalidInputError, "'auto' or 'library'");
}

}  // namespace
}  // namespace bergy::test
