// The statements that Spark's jobs have around their queries: settings, caches, and Hive's spellings.
#include <filesystem>
#include <fstream>

#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using SparkStatements = SqlTest;

TEST_F(SparkStatements, ASettingIsHonouredOrOnlyTunesOrIsRefused) {
  run("SET spark.sql.shuffle.partitions=200; SET spark.sql.adaptive.skewJoin.enabled = true;"
      "SET spark.sql.autoBroadcastJoinThreshold=-1; SET spark.sql.files.maxPartitionBytes=128MB;"
      "RESET spark.sql.shuffle.partitions; SET spark.sql.caseSensitive=FALSE");
  EXPECT_ERROR(run("SET spark.sql.caseSensitive=true"), UnsupportedError, "can only be false");
  for (const std::string name : {"spark.sql.legacy.timeParserPolicy", "spark.sql.files.maxRecordsPerFile",
                                 "spark.sql.shuffle.partitionz", "spark.sql.catalog.prod.uri"})
    EXPECT_ERROR(run("SET " + name + " = 1"), UnsupportedError, "no setting");
}

TEST_F(SparkStatements, TheSessionsZoneTakesJavasNames) {
  const std::string time = "SELECT strftime(TIMESTAMPTZ '2026-07-01 12:00:00+00', '%H:%M')";
  const std::vector<std::pair<std::string, std::string>> zones = {{"America/Los_Angeles", "05:00"},
                                                                  {"'Asia/Kolkata'", "17:30"},
                                                                  {"+05:30", "17:30"},
                                                                  {"GMT+8", "20:00"},
                                                                  {"UTC-3", "09:00"},
                                                                  {"-0330", "08:30"},
                                                                  {"PST", "05:00"},
                                                                  {"Z", "12:00"},
                                                                  {"+00:00", "12:00"},
                                                                  {"Etc/GMT+8", "04:00"}};
  for (const auto& [zone, expected] : zones)
    EXPECT_EQ(row(formatted("SET spark.sql.session.timeZone={}; {}", zone, time)), expected) << zone;
  for (const std::string zone : {"Mars/Olympus", "+25:00"})
    EXPECT_ERROR(run("SET spark.sql.session.timeZone = " + zone), Error, "TimeZone");
  EXPECT_EQ(row("RESET spark.sql.session.timeZone;" + time), "12:00");
}

TEST_F(SparkStatements, CachingHidesNoCommit) {
  run("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS FROM t; CACHE TABLE t; CACHE LAZY TABLE v;"
      "CACHE TABLE twice OPTIONS ('storageLevel' 'DISK_ONLY') AS SELECT 2 * n FROM t");
  run_script(*connect(), "INSERT INTO t VALUES (2)");
  EXPECT_EQ(sorted("REFRESH TABLE t; UNCACHE TABLE twice; FROM twice"), (Rows{"2", "4"}));
  run("UNCACHE TABLE IF EXISTS gone; CLEAR CACHE; REFRESH '/some/folder'");
  for (const std::string verb : {"CACHE", "UNCACHE", "REFRESH"})
    EXPECT_ERROR(run(verb + " TABLE gone"), NotFoundError, "gone");
}

TEST_F(SparkStatements, WorkInSparksDialect) {
  EXPECT_ERROR(run("SET spark.sql.ansi.enabled = true"), UnsupportedError, "dialect");
  run("SET dialect = 'spark'; SET spark.sql.ansi.enabled = true; SET TIME ZONE '+05:30'");
  EXPECT_ERROR(run("SET spark.sql.ansi.enabled = false"), UnsupportedError, "can only be true");
  EXPECT_EQ(row("CACHE TABLE v AS SELECT array(7, 8)[0] AS n, hour(TIMESTAMP '2026-07-01 12:00:00Z') AS h; "
                "SELECT * FROM v"),
            "7|17");
  run("CREATE TABLE t (id INT) USING parquet; MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 AS id, 5 / "
      "2 AS half) s ON "
      "t.id = s.id WHEN NOT MATCHED THEN INSERT *");
  EXPECT_EQ(row("SELECT * FROM t"), "1|2.5");
}

TEST_F(SparkStatements, TakeTheOddFormsOfOtherProjectsScripts) {
  run("SET dialect = 'spark'");
  EXPECT_EQ(rows("SELECT * LATERAL VIEW explode(array(1, 2)) AS n"), (Rows{"1", "2"}));
  EXPECT_EQ(row("SELECT -123::VARIANT, -5::STRING, 7 -5::BIGINT"), "-123|-5|2");
}

TEST_F(SparkStatements, ChangeColumnTakesHivesForm) {
  run("CREATE TABLE t (id INT COMMENT 'key', comment STRING, s STRUCT<a: INT>); INSERT INTO t VALUES (1, "
      "'x', {a: 2});"
      "ALTER TABLE t CHANGE COLUMN id id BIGINT; ALTER TABLE t CHANGE s.a b BIGINT;"
      "ALTER TABLE t CHANGE comment comment STRING COMMENT 'free' FIRST; ALTER TABLE t CHANGE s AFTER "
      "comment");
  EXPECT_THAT(row("SHOW CREATE TABLE t"),
              testing::ContainsRegex("comment`? string COMMENT 'free',\\s+s struct<b:bigint>,"
                                     "\\s+id bigint COMMENT 'key'"));
  EXPECT_EQ(row("FROM t"), "x|{'b': 2}|1");
  EXPECT_ERROR(run("ALTER TABLE t CHANGE id other INT"), InvalidInputError, "cannot change 'id'");
}

TEST_F(SparkStatements, UsingAFileFormatMakesALastingTableOfSuchFiles) {
  run("CREATE TABLE p (n INT) USING parquet; INSERT INTO p VALUES (1); CREATE TABLE o STORED AS ORC AS FROM "
      "p");
  EXPECT_EQ(run_script(*connect(), "SELECT n, file_format FROM p, o.files").lines(), Rows{"1|ORC"});
  for (const std::string files :
       {"USING parquet LOCATION 'f'", "LOCATION 'f' USING orc", "USING parquet OPTIONS (path 'f')"})
    EXPECT_ERROR(run("CREATE TABLE t (n INT) " + files), UnsupportedError, "files that exist");
}

TEST_F(SparkStatements, AListOfFilesOnlyNarrowsWhichOrphansGo) {
  run("CREATE TABLE t AS SELECT 1 AS n");
  const std::string data = warehouse.path() + "/default/t/data/";
  const std::string ending = "-0-f79c3e09-677c-4bbd-a479-3f349cb785e7-00001.parquet";
  const auto now = std::filesystem::file_time_type::clock::now();
  std::string listed = "(NULL, 9)";
  // A file's age in days by the storage, and by the list.
  const auto add_orphan = [&](const std::string& name, int age, std::optional<int> listed_age) {
    std::ofstream(data + name + ending) << "x";
    std::filesystem::last_write_time(data + name + ending, now - std::chrono::days(age));
    if (listed_age) listed += formatted(", ('file:{}{}{}', {})", data, name, ending, *listed_age);
  };
  add_orphan("00001", 9, 9);
  add_orphan("00002", 9, std::nullopt);
  add_orphan("00003", 9, 0);
  add_orphan("00004", 0, 9);
  add_orphan("../../00005", 9, 9);
  run(formatted(
      "CREATE TEMP VIEW files AS SELECT file_path, now() - to_days(age) AS last_modified FROM (VALUES {}) "
      "v(file_path, age) UNION ALL SELECT file_path, '2020-01-01' FROM t.files",
      listed));
  const size_t before = warehouse.files(".parquet").size();
  EXPECT_EQ(rows("CALL system.remove_orphan_files('t', file_list_view => 'files')"),
            Rows{data + "00001" + ending});
  EXPECT_EQ(warehouse.files(".parquet").size(), before - 1);
  EXPECT_EQ(row("FROM t"), "1");
  EXPECT_ERROR(run("CALL system.remove_orphan_files('t', file_list_view => 't')"), Error, "last_modified");
}

TEST_F(SparkStatements, ATableMayBeCalledTableAndACatalogStandsForItsDefaultNamespace) {
  EXPECT_EQ(row("CREATE TABLE default.table AS SELECT 1 AS n; SELECT n FROM table"), "1");
  EXPECT_EQ(row("SHOW TABLES IN iceberg"), "default|table|false");
}

TEST_F(SparkStatements, AChangelogThatEndsBeforeTheFirstSnapshotIsEmpty) {
  run("CREATE TABLE t AS SELECT 1 AS n; CALL system.create_changelog_view('t', options => "
      "map('start-timestamp', '1000', 'end-timestamp', '2000'))");
  EXPECT_EQ(rows("FROM t_changes"), Rows{});
}

}  // namespace
}  // namespace bergy::test
