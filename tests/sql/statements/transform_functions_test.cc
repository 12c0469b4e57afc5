// system.bucket and its kin give the values of partitions, and a filter on them reads only those partitions.
#include "base/formatted.h"
#include "support/scan_fixture.h"

namespace bergy::test {
namespace {

using TransformFunctions = ScanTest;

TEST_F(TransformFunctions, GiveTheSpecificationsValues) {
  // With this many buckets, a hash that is not negative is its own bucket.
  EXPECT_EQ(row("SELECT system.bucket(2147483647, 34), prod.system.bucket(2147483647, sum(34)), "
                "default.system.bucket(2147483647, 'iceberg'), "
                "system.bucket(2147483647, 'f79c3e09-677c-4bbd-a479-3f349cb785e7'::UUID)"),
            "2017239379|2017239379|1210000089|1488055340");
  EXPECT_EQ(row("SELECT system.truncate(10, -1), system.truncate(50, -0.05), system.truncate(2, '😀é中')"),
            "-10|-0.50|😀é");
  EXPECT_EQ(row("SET TimeZone = 'Asia/Kolkata'; SELECT system.years(t), system.months(t), system.days(t), "
                "system.hours(t) FROM (SELECT TIMESTAMPTZ '2023-12-31 20:00:00+00' AS t)"),
            "53|647|2023-12-31|473348");
  EXPECT_EQ(row("SELECT system.days(NULL), system.bucket(NULL, 1.5), system.truncate(2, NULL::STRING)"),
            "NULL|NULL|NULL");
  EXPECT_THAT(row("SELECT system.iceberg_version()"), testing::StartsWith("bergy "));
}

TEST_F(TransformFunctions, TakeZonedNanoseconds) {
  run("CREATE TABLE n (t TIMESTAMPTZ_NS) PARTITIONED BY (hours(t)) TBLPROPERTIES ('format-version' = '3');"
      "INSERT INTO n VALUES ('2017-11-16 14:31:08.000001001-08:00'), ('1969-12-31 23:59:59.999999999+00');"
      "SET TimeZone = 'Asia/Kolkata'");
  for (const std::string dialect : {"bergy", "spark"}) {
    run("SET dialect = " + dialect);
    EXPECT_EQ(sorted("SELECT system.years(t), system.months(t), system.days(t), system.hours(t) FROM n"),
              (Rows{"-1|-1|1969-12-31|-1", "47|574|2017-11-16|419686"}));
    // The specification's hash is -1207196810.
    EXPECT_EQ(row("SELECT system.bucket(2147483647, t) FROM n WHERE system.hours(t) = 419686"), "940286838");
  }
  EXPECT_EQ(row("SELECT typeof(system.truncate(4, 5Y))"), "tinyint");
}

TEST_F(TransformFunctions, RefuseWhatHasNoPartition) {
  EXPECT_ERROR(run("SELECT system.bucket(0, 1)"), InvalidInputError, "1 or more");
  EXPECT_ERROR(run("SELECT system.bucket(4, 1.5::DOUBLE)"), Error, "DOUBLE");
  EXPECT_ERROR(run("SELECT system.hours(DATE '2026-01-01')"), Error, "DATE");
  EXPECT_ERROR(run("SELECT system.truncate(10000, (-2147483648)::INT)"), InvalidInputError, "out of range");
}

TEST_F(TransformFunctions, AFilterReadsOnlyItsPartitions) {
  // Of `i`, from -30 to 29; the times lie on both sides of 1970.
  const std::string hours = "TIMESTAMPTZ '1970-01-01 00:00:00+00' + to_minutes(i * 7)";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"bucket(5, c)", "i"},
      {"bucket(5, c)", "'k' || i"},
      {"bucket(5, c)", "(i / 4)::DECIMAL(9, 2)"},
      {"bucket(5, c)", hours},
      {"truncate(10, c)", "i::INT"},
      {"truncate(250, c)", "(i / 4)::DECIMAL(20, 2)"},
      {"truncate(2, c)", "'é' || i"},
      {"truncate(1, c)", "encode(i::STRING)"},
      {"years(c)", "DATE '1970-01-01' + (i * 30)::INT"},
      {"months(c)", "TIMESTAMP '1970-01-01' + to_days((i * 3)::INT)"},
      {"days(c)", "make_timestamp_ns(i * 7200000000000 - 1)"},
      {"hours(c)", hours}};
  run("SET TimeZone = 'Asia/Kolkata'");
  for (const auto& [transform, value] : cases) {
    SCOPED_TRACE(formatted("{} of {}", transform, value));
    run(
        formatted("CREATE OR REPLACE TEMP TABLE truth AS SELECT i, CASE WHEN i <> 0 THEN {1} END AS c FROM "
                  "range(-30, 30) r(i);"
                  "DROP TABLE IF EXISTS t; CREATE TABLE t PARTITIONED BY ({0} AS p) TBLPROPERTIES "
                  "('format-version' = '3') AS FROM truth",
                  transform, value));
    const std::string call = "system." + transform;
    EXPECT_EQ(row("SELECT count(*) FROM t WHERE _partition.p IS NOT DISTINCT FROM " + call), "60");
    run(formatted("SET VARIABLE wanted = (SELECT {} FROM truth WHERE i = -12)", call));
    for (const std::string test :
         {"= getvariable('wanted')", "< getvariable('wanted')", "<> getvariable('wanted')", "IS NULL"}) {
      const std::string query = formatted("SELECT i FROM t WHERE {} {} ORDER BY i", call, test);
      EXPECT_EQ(rows(query), true_rows(query)) << test;
      const std::string partitions =
          row(formatted("SELECT count(*) FROM t.files WHERE partition.p {}", test));
      EXPECT_THAT(analyze(query), testing::HasSubstr(formatted("Files to read: {} of", partitions))) << test;
    }
  }
}

TEST_F(TransformFunctions, PruneInSparksDialectToo) {
  run("CREATE TABLE t PARTITIONED BY (bucket(2, id), days(ts)) AS SELECT range AS id, "
      "TIMESTAMPTZ '2026-03-01 00:00:00+00' + to_hours(range) AS ts FROM range(72); SET dialect = 'spark'");
  EXPECT_THAT(
      analyze(
          "SELECT id FROM t WHERE prod.system.bucket(2, id) = 1 AND system.days(ts) = date('2026-03-02')"),
      testing::HasSubstr("Files to read: 1 of 6"));
}

TEST_F(TransformFunctions, PickTheFilesOfAProcedure) {
  run("CREATE TABLE t PARTITIONED BY (days(ts)) AS SELECT TIMESTAMP '2026-03-01' + to_hours(range) AS ts "
      "FROM range(72)");
  EXPECT_THAT(row("CALL system.rewrite_data_files('t', options => map('rewrite-all', 'true'), "
                  "where => 'system.days(ts) = \"2026-03-02\"')"),
              testing::StartsWith("1|1|"));
}

TEST_F(TransformFunctions, AnotherSpecsBucketsProveNothing) {
  run("CREATE TEMP TABLE truth AS SELECT range AS id FROM range(100);"
      "CREATE TABLE t PARTITIONED BY (bucket(4, id)) AS FROM truth WHERE id < 50;"
      "ALTER TABLE t REPLACE PARTITION FIELD bucket(4, id) WITH bucket(3, id); INSERT INTO t FROM truth "
      "WHERE id >= 50");
  const std::string counts = "SELECT system.bucket(3, id), count(*) FROM t GROUP BY 1 ORDER BY 1";
  EXPECT_EQ(rows(counts), true_rows(counts));
  run("DELETE FROM t WHERE system.bucket(3, id) = 1");
  EXPECT_EQ(sorted("FROM t"), sorted("FROM truth WHERE system.bucket(3, id) <> 1"));
}

}  // namespace
}  // namespace bergy::test
