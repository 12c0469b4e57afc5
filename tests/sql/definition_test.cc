
#include "api/access.h"
#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

using Tables = SqlTest;

TEST_F(Tables, ShowCreateTableMakesTheSameTable) {
  const std::string location = warehouse / "it's here";
  run("CREATE TABLE t (id LONG NOT NULL COMMENT 'it''s', `a b` STRING DEFAULT 'x', ts TIMESTAMP_LTZ, s "
      "STRUCT<x: INT>) "
      "COMMENT 'about' PARTITIONED BY (days(ts), bucket(id, 4) AS shard, s.x, region STRING) LOCATION $at "
      "TBLPROPERTIES ('format-version' = '3', owner = me);"
      "ALTER TABLE t WRITE LOCALLY ORDERED BY truncate(2, `a b`) DESC, id NULLS LAST; ALTER TABLE t SET "
      "IDENTIFIER FIELDS id",
      {{"at", location}});
  const std::string statement = row("SHOW CREATE TABLE t");
  EXPECT_THAT(statement, testing::StartsWith(R"(CREATE TABLE default.t (
  id bigint NOT NULL COMMENT 'it''s',
  `a b` string DEFAULT 'x',
  ts timestamptz,
  s struct<x:int>,
  region string)
USING iceberg
PARTITIONED BY (day(ts), bucket(4, id) AS shard, s.x, region)
SORTED BY (truncate(2, `a b`) DESC NULLS LAST, id ASC NULLS LAST)
LOCATION ')"));
  EXPECT_THAT(statement,
              testing::AllOf(HasSubstr("it''s here'\nCOMMENT 'about'"), HasSubstr("'owner' = 'me'"),
                             testing::EndsWith("SET IDENTIFIER FIELDS id")));
  EXPECT_EQ(row("DROP TABLE t PURGE; " + statement + "; SHOW CREATE TABLE t"), statement);
}

TEST_F(Tables, Describe) {
  run("CREATE TABLE t (id INT COMMENT 'key', ts TIMESTAMP) PARTITIONED BY (hours(ts)); CREATE TABLE u LIKE "
      "t");
  EXPECT_EQ(rows("DESC u"),
            (Rows{"id|int|key", "ts|timestamp|NULL", "||", "# Partitioning||", "Part 0|hour(ts)|"}));
  EXPECT_THAT(rows("DESCRIBE TABLE EXTENDED t"), Contains("Name|default.t|"));
  EXPECT_THAT(rows("DESCRIBE t.snapshots"), Contains("snapshot_id|bigint|NULL"));
  EXPECT_EQ(rows("SHOW COLUMNS IN t"), (Rows{"id", "ts"}));
  EXPECT_EQ(row("SHOW TBLPROPERTIES t ('format-version')"), "format-version|2");
  EXPECT_EQ(row("SHOW TABLES LIKE 'x*|U*'"), "default|u|false");
}

TEST_F(Tables, CreateAsSelectIsOneCommit) {
  EXPECT_EQ(
      run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1::TINYINT AS p, sum(1) AS total, [{'a': 1.5}] AS l")
          .message,
      "created table default.t with 1 row");
  EXPECT_EQ(warehouse.files(".metadata.json").size(), 1);
  EXPECT_THAT(row("SHOW CREATE TABLE t"),
              HasSubstr("p int,\n  total decimal(38,0),\n  l array<struct<a:decimal(2,1)>>)"));

  const std::vector<std::string> files = warehouse.files();
  EXPECT_ERROR(run("CREATE TABLE u AS SELECT INTERVAL 1 DAY AS i"), UnsupportedError, "column i");
  EXPECT_ERROR(run("CREATE TABLE u AS SELECT 1 AS a, 2 AS A"), Error, "A");
  EXPECT_ERROR(run("CREATE TABLE u (a INT NOT NULL) AS SELECT NULL"), InvalidInputError, "a");
  EXPECT_ERROR(run("CREATE TABLE t AS SELECT 1"), AlreadyExistsError, "default.t");
  EXPECT_ERROR(run("REPLACE TABLE u AS SELECT 1"), NotFoundError, "default.u");
  run("CREATE TABLE IF NOT EXISTS t AS SELECT 1");
  EXPECT_EQ(warehouse.files(), files);
}

TEST_F(Tables, ReplaceReadsWhatItReplacesAndKeepsHistory) {
  const std::string first = row("CREATE TABLE t AS SELECT 1 AS a; SELECT snapshot_id FROM t.snapshots");
  EXPECT_EQ(row("CREATE OR REPLACE TABLE t AS SELECT a + 1 AS b, 'x' AS c FROM t; FROM t"), "2|x");
  EXPECT_EQ(row("SELECT a FROM t VERSION AS OF " + first), "1");
}

TEST_F(Tables, DropKeepsFilesUnlessPurged) {
  run("CREATE TABLE a AS SELECT 1 AS n; DROP TABLE a PURGE; DROP TABLE IF EXISTS a; DROP TABLE IF EXISTS "
      "nowhere.a PURGE");
  EXPECT_THAT(warehouse.files(".parquet"), IsEmpty());
  run("CREATE TABLE b AS SELECT 1 AS n; DROP TABLE b");
  EXPECT_ERROR(run("DROP TABLE b"), NotFoundError, "default.b");
  const SqlResult registered = run("CALL system.register_table(table => 'c', metadata_file => $file)",
                                   {{"file", warehouse / warehouse.files(".metadata.json").front()}});
  EXPECT_THAT(registered.lines(), testing::ElementsAre(testing::EndsWith("|1|1")));
  EXPECT_EQ(row("FROM c"), "1");
}

TEST_F(Tables, Namespaces) {
  run("CREATE DATABASE a COMMENT 'first'; CREATE SCHEMA IF NOT EXISTS a; CREATE NAMESPACE a.b;"
      "ALTER NAMESPACE a SET PROPERTIES (k = 'v'); CREATE TABLE a.b.t (n INT); ALTER TABLE a.b.t RENAME TO "
      "u");
  EXPECT_EQ(rows("SHOW NAMESPACES"), (Rows{"a", "default"}));
  EXPECT_EQ(row("SHOW NAMESPACES IN a"), "a.b");
  EXPECT_EQ(row("SHOW TABLES IN a.b"), "a.b|u|false");
  EXPECT_THAT(rows("DESCRIBE NAMESPACE a"), testing::IsSupersetOf({"comment|first", "k|v"}));
  EXPECT_ERROR(run("CREATE NAMESPACE a"), AlreadyExistsError, "a");
  EXPECT_ERROR(run("CREATE TABLE nowhere.t (n INT)"), NotFoundError, "nowhere");
  EXPECT_ERROR(run("DROP NAMESPACE a"), InvalidInputError, "empty");
  EXPECT_EQ(row("DROP NAMESPACE a CASCADE; SHOW NAMESPACES"), "default");
}

TEST_F(Tables, ColumnsEvolve) {
  run("CREATE TABLE t (a INT, s struct<x: float>, l array<struct<y: int>>); INSERT INTO t VALUES (1, "
      "row(1.5), [row(2)]);"
      "ALTER TABLE t ADD COLUMNS (b STRING COMMENT 'new' FIRST, s.z INT, l.element.w INT FIRST);"
      "ALTER TABLE t ADD COLUMN IF NOT EXISTS b INT; ALTER TABLE t RENAME COLUMN s.x TO r;"
      "ALTER TABLE t ALTER COLUMN a TYPE BIGINT COMMENT 'wide'; ALTER TABLE t ALTER s.r TYPE DOUBLE;"
      "ALTER TABLE t ALTER COLUMN b AFTER a; ALTER TABLE t DROP COLUMN l.element.y; ALTER TABLE t DROP "
      "COLUMN IF EXISTS q;"
      "COMMENT ON COLUMN t.s IS 'nested'; ALTER TABLE t ALTER COLUMN a SET NOT NULL");
  EXPECT_EQ(rows("DESCRIBE t"), (Rows{"a|bigint|wide", "b|string|new", "s|struct<r:double,z:int>|nested",
                                      "l|array<struct<w:int>>|NULL"}));
  EXPECT_EQ(row("FROM t"), "1|NULL|{'r': 1.5, 'z': NULL}|[{'w': NULL}]");
  EXPECT_ERROR(run("ALTER TABLE t ALTER COLUMN a TYPE INT"), InvalidInputError, "a");
  EXPECT_ERROR(run("ALTER TABLE t ALTER COLUMN b SET NOT NULL"), InvalidInputError, "b");
  EXPECT_ERROR(run("ALTER TABLE t ADD COLUMN B INT"), Error, "'b' exists already");
  EXPECT_ERROR(run("ALTER TABLE t DROP IDENTIFIER FIELDS a"), InvalidInputError, "not an identifier field");
}

TEST_F(Tables, DefaultsApplyToOldAndNewRows) {
  run("CREATE TABLE t AS SELECT 1 AS a");
  EXPECT_ERROR(run("ALTER TABLE t ADD COLUMN c INT DEFAULT 42"), Error, "version 3");
  run("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3'); ALTER TABLE t ADD COLUMN c INT DEFAULT 42;"
      "ALTER TABLE t ALTER COLUMN c SET DEFAULT 7; INSERT INTO t (a) VALUES (2), (3); UPDATE t SET c = 0 "
      "WHERE a = 3;"
      "ALTER TABLE t ALTER COLUMN c DROP DEFAULT; INSERT INTO t (a) VALUES (4); UPDATE t SET c = DEFAULT "
      "WHERE a = 3");
  EXPECT_EQ(sorted("FROM t"), (Rows{"1|42", "2|7", "3|NULL", "4|NULL"}));
}

TEST_F(Tables, PartitioningOrderAndPropertiesEvolve) {
  run("CREATE TABLE t (id INT, ts TIMESTAMP, p STRING) PARTITIONED BY (p)");
  const std::vector<std::pair<std::string, std::string>> steps = {
      {"ADD PARTITION FIELD day(ts)", "PARTITIONED BY (p, day(ts))"},
      {"REPLACE PARTITION FIELD ts_day WITH hour(ts) AS h", "PARTITIONED BY (p, hour(ts) AS h)"},
      {"DROP PARTITION FIELD p", "PARTITIONED BY (hour(ts) AS h)"},
      {"DROP PARTITION FIELD hours(ts)", "USING iceberg\nLOCATION"},
      {"SET PARTITIONED BY (p)", "PARTITIONED BY (p)"},
      {"WRITE ORDERED BY (id DESC)", "SORTED BY (id DESC NULLS LAST)"},
      {"WRITE DISTRIBUTED BY PARTITION LOCALLY ORDERED BY ts", "'write.distribution-mode' = 'hash'"},
      {"WRITE UNORDERED", "PARTITIONED BY (p)\nLOCATION"},
      {"SET TBLPROPERTIES (comment = 'c')", "COMMENT 'c'"},
      {"UNSET TBLPROPERTIES IF EXISTS ('comment')", "'\nTBLPROPERTIES"},
  };
  for (const auto& [change, shown] : steps) {
    EXPECT_THAT(row(formatted("ALTER TABLE t {}; SHOW CREATE TABLE t", change)), HasSubstr(shown));
  }
}

/// Three appends, of 1, 2 and 3.
class History : public SqlTest {
 protected:
  History() {
    run("CREATE TABLE t (n INT)");
    for (int n = 1; n <= 3; ++n) {
      const std::string name = formatted("s{}", n);
      ids_[name] = row(formatted("INSERT INTO t VALUES ({}); SELECT snapshot_id FROM t.refs", n));
    }
  }

  /// `$s1` to `$s3` are the snapshots' ids.
  Rows with_ids(const std::string& script) { return run(script, ids_).lines(); }
  std::string values(const std::string& table = "t") {
    return with_ids("SELECT string_agg(n, '' ORDER BY n) FROM " + table).front();
  }
  const std::string& id(int n) const { return ids_.at(formatted("s{}", n)); }

 private:
  sql::Parameters ids_;
};

TEST_F(History, TravelsInTime) {
  const std::string time = row("SELECT committed_at FROM t.snapshots WHERE snapshot_id = " + id(2));
  with_ids(
      "ALTER TABLE t CREATE TAG `v-1` AS OF VERSION $s2; ALTER TABLE t CREATE BRANCH b AS OF VERSION $s2");
  for (const std::string& table :
       {"t VERSION AS OF " + id(2), "t.snapshot_id_" + id(2), "t AT (VERSION => " + id(2) + ")",
        "t TIMESTAMP AS OF '" + time + "' x", std::string("default.t FOR SYSTEM_VERSION AS OF $s2"),
        std::string("t VERSION AS OF 'v-1'"), std::string("t.`tag_v-1`"), std::string("t.branch_b")}) {
    EXPECT_EQ(values(table), "12") << table;
  }
  EXPECT_EQ(values("t FOR SYSTEM_TIME AS OF now() + INTERVAL 1 HOUR"), "123");
  EXPECT_EQ(values("t TIMESTAMP AS OF 99999999999"), "123");
  EXPECT_EQ(with_ids("SELECT count(*) FROM t.files VERSION AS OF $s1"), Rows{"1"});
  EXPECT_THROW(values("t TIMESTAMP AS OF '2000-01-01'"), NotFoundError);
  EXPECT_ERROR(values("t.tag_b"), InvalidInputError, "b is a branch");
  EXPECT_ERROR(values("t.snapshot"), NotFoundError, "snapshots");
}

TEST_F(History, ReadsAppendsAndChanges) {
  EXPECT_EQ(values("iceberg_appends('t', $s1)"), "23");
  EXPECT_EQ(values("iceberg_appends('default.t', $s1, $s2) WHERE n > 0"), "2");
  run("UPDATE t SET n = 4 WHERE n = 3");
  EXPECT_EQ(with_ids("SELECT n, _change_type FROM iceberg_changes('t', $s2) ORDER BY ALL"),
            (Rows{"3|DELETE", "3|INSERT", "4|INSERT"}));
  EXPECT_EQ(values("t.changes"), "12334");
  EXPECT_EQ(with_ids("CALL system.create_changelog_view('t', options => map('start-snapshot-id', $s1), "
                     "net_changes => true)"),
            Rows{"t_changes"});
  EXPECT_EQ(values("t_changes"), "24");
  run("CALL system.create_changelog_view('t', options => map('start-timestamp', '1', 'end-timestamp', "
      "'9999999999999'))");
  EXPECT_EQ(values("t_changes"), "12334");
  EXPECT_EQ(row("CALL system.create_changelog_view('t', options => map('end-timestamp', '1')); SELECT "
                "count(*) FROM t_changes"),
            "0");

  run("CREATE TABLE u AS SELECT 1 AS k, 'a' AS v; UPDATE u SET v = 'b';"
      "CALL system.create_changelog_view(table => 'u', changelog_view => 'c', identifier_columns => "
      "array('k'))");
  EXPECT_EQ(sorted("SELECT v, _change_type FROM c"), (Rows{"a|INSERT", "a|UPDATE_BEFORE", "b|UPDATE_AFTER"}));
}

TEST_F(History, KeepsBranchesAndTags) {
  with_ids(
      "ALTER TABLE t CREATE BRANCH b RETAIN 2 DAYS WITH SNAPSHOT RETENTION 3 SNAPSHOTS 4 HOURS;"
      "ALTER TABLE t CREATE BRANCH IF NOT EXISTS b; ALTER TABLE t REPLACE BRANCH b AS OF VERSION $s1;"
      "ALTER TABLE t CREATE OR REPLACE TAG g RETAIN 5 MINUTES; ALTER TABLE t DROP TAG IF EXISTS h");
  EXPECT_EQ(sorted("FROM t.refs WHERE name <> 'main'"),
            (Rows{"b|BRANCH|" + id(1) + "|172800000|3|14400000", "g|TAG|" + id(3) + "|300000|NULL|NULL"}));
  EXPECT_ERROR(run("ALTER TABLE t CREATE TAG g"), AlreadyExistsError, "g");
  EXPECT_ERROR(run("ALTER TABLE t REPLACE TAG h"), NotFoundError, "h");
  EXPECT_EQ(row("ALTER TABLE t DROP BRANCH b; ALTER TABLE t DROP TAG g; SELECT name FROM t.refs"), "main");
}

TEST_F(History, ProceduresMoveTheCurrentSnapshot) {
  EXPECT_EQ(with_ids("CALL system.ancestors_of('t', $s2)").size(), 2);
  EXPECT_EQ(with_ids("CALL iceberg.system.rollback_to_snapshot('default.t', $s1)"),
            Rows{id(3) + "|" + id(1)});
  with_ids("CALL system.cherrypick_snapshot(snapshot_id => $s3, table => 't')");
  EXPECT_EQ(values(), "13");
  with_ids("CALL system.set_current_snapshot('t', $s3); CALL system.revert_snapshot('t', $s1)");
  EXPECT_EQ(values(), "23");
  const std::string time = row("SELECT committed_at FROM t.snapshots WHERE snapshot_id = " + id(3));
  run("CALL SYSTEM.ROLLBACK_TO_TIMESTAMP('t', TIMESTAMP '" + time + "')");
  EXPECT_EQ(values(), "12");

  EXPECT_ERROR(run("CALL system.rollback('t')"), NotFoundError, "rollback_to_snapshot");
  EXPECT_ERROR(run("CALL system.rollback_to_snapshot('t')"), InvalidInputError, "snapshot_id needs a value");
  EXPECT_ERROR(run("CALL system.rollback_to_snapshot('t', id => 1)"), InvalidInputError, "no parameter id");
  EXPECT_ERROR(run("CALL system.set_current_snapshot('t', ref => 'x')"), NotFoundError, "no branch or tag x");
}

TEST_F(History, WritesAuditsAndPublishes) {
  run("ALTER TABLE t SET TBLPROPERTIES ('write.wap.enabled' = true); SET spark.wap.id = job-1; INSERT INTO t "
      "VALUES (4)");
  EXPECT_EQ(values(), "123");
  EXPECT_ERROR(run("CREATE OR REPLACE TABLE t AS SELECT 9 AS n"), UnsupportedError, "audit");
  run("RESET spark.wap.id; CALL system.publish_changes('t', 'job-1'); SET spark.wap.branch = audit");
  EXPECT_ERROR(run("INSERT INTO t VALUES (5)"), NotFoundError, "audit");
  run("ALTER TABLE t CREATE BRANCH audit; INSERT INTO t VALUES (5); DELETE FROM t WHERE n % 2 = 0");
  EXPECT_EQ(values(), "135");
  EXPECT_EQ(values("t.branch_main"), "1234");
  EXPECT_THAT(row("RESET spark.wap.branch; CALL system.fast_forward('t', 'main', 'audit')"),
              testing::StartsWith("main|"));
  EXPECT_EQ(values(), "135");
}

using Views = SqlTest;

TEST_F(Views, KeepTheirNamespaceAndColumns) {
  run("CREATE NAMESPACE other; CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE TABLE other.t AS SELECT 9 AS "
      "a, 9 AS b;"
      "CREATE VIEW other.v (x COMMENT 'first', y, z) COMMENT 'about' AS SELECT *, `a` + b FROM t -- sum\n;"
      "ALTER TABLE t ADD COLUMN c INT FIRST");
  session = connect();
  EXPECT_EQ(row("USE other; SELECT * FROM V WHERE v.x = 1"), "1|2|3");
  EXPECT_EQ(rows("DESCRIBE v"), (Rows{"x|int|first", "y|int|NULL", "z|int|NULL"}));
  EXPECT_EQ(row("SHOW CREATE TABLE v"),
            "CREATE VIEW other.v (x COMMENT 'first', y, z)\nCOMMENT 'about'\nAS SELECT *, `a` + b FROM t");
  EXPECT_EQ(row("ALTER VIEW v SET TBLPROPERTIES (k = 1); ALTER VIEW v RENAME TO w; SHOW TBLPROPERTIES w (k)"),
            "k|1");
  EXPECT_EQ(row("CREATE OR REPLACE VIEW w AS SELECT a FROM t; FROM w"), "9");
  EXPECT_EQ(row("SHOW VIEWS"), "other|w|false");
  EXPECT_THAT(rows("DROP VIEW w; DROP VIEW IF EXISTS w; SHOW VIEWS"), IsEmpty());
}

TEST_F(Views, TellColumnsOfOneNameApart) {
  run("CREATE TABLE o AS SELECT 1 AS id, 7 AS cust; CREATE TABLE c AS SELECT 7 AS id, 500 AS credit;"
      "CREATE VIEW v (a, b, c, d, e) AS SELECT *, (SELECT max(id) + 1 FROM c) FROM o JOIN c ON cust = c.id");
  EXPECT_EQ(row("BEGIN; FROM v; ALTER TABLE o ADD COLUMN qty INT; FROM v"), "1|7|7|500|8");
  EXPECT_ERROR(run("COMMIT; ALTER TABLE o ADD COLUMN credit INT; FROM v"), InvalidInputError, "now gives");
}

TEST_F(Views, OfOtherEnginesKeepTheirColumnsOrFail) {
  Catalog other = api::wrap(catalog::open({.warehouse = warehouse.path()}));
  const auto define = [&](const char* name, const ViewQuery& query, const char* spark_names) {
    other.create_view(
        Identifier(Namespace(std::vector<std::string>{"default"}), name),
        {.schema = {{{.name = "x", .type = types::int64()}, {.name = "y", .type = types::int64()}}},
         .queries = {query},
         .properties = {{"spark.query-column-names", spark_names}}});
  };
  run("SET run_foreign_views = true; CREATE TABLE t AS SELECT 1 AS a, 2 AS b");
  define("star", {"SELECT * FROM t", "spark"}, "a,b");
  define("computed", {"SELECT CAST(b AS INT), nvl FROM (SELECT *, 3 nvl FROM t)", "spark"}, "b,nvl");
  define("counted", {"SELECT count(*), max(coalesce(b, a)) FROM t", "spark"}, "count(1),max(coalesce(b, a))");
  define("unnamed", {"SELECT * FROM t", "trino"}, "b,a");
  EXPECT_EQ(row("FROM unnamed"), "1|2");
  run("ALTER TABLE t ADD COLUMN c INT AFTER a");
  EXPECT_EQ(row("FROM star, computed, counted"), "1|2|2|3|1|2");
  EXPECT_ERROR(run("FROM unnamed"), InvalidInputError, "now gives (a, c, b)");
  EXPECT_ERROR(run("ALTER TABLE t DROP COLUMN b; FROM star"), InvalidInputError, "now gives (a, c)");
}

TEST_F(Views, ReadTheirOwnTablesWhateverTheSessionHas) {
  const std::vector<std::string> queries = {
      "SELECT t.id FROM t",
      "SELECT id FROM t.branch_main",
      "SELECT id FROM iceberg_changes('t')",
      "WITH t AS (SELECT id - 1 AS id FROM t), u AS (FROM T) SELECT id + 1 AS id FROM u",
      "WITH u AS (FROM t), t AS (SELECT 5 AS id) FROM u",
      "SELECT id FROM (WITH t AS (SELECT 5 AS n) FROM t) JOIN t ON n = id + 4",
      ("WITH RECURSIVE t AS (SELECT id + 2 AS id FROM t UNION SELECT id - 1 FROM t WHERE id > 1) "
       "SELECT min(id) AS id FROM t"),
      "SELECT id FROM t a WHERE EXISTS (FROM t b WHERE b.id = a.id) UNION FROM t ORDER BY 1",
      "SELECT n AS id FROM t a, LATERAL (SELECT max(id) AS n FROM t WHERE id = a.id)",
      "FROM (VALUES ((FROM t))) v(id)",
      "SELECT id FROM t WHERE EXISTS (FROM pg_namespace)",
      "FROM v0"};
  run("CREATE TABLE t AS SELECT 1 AS id; CREATE NAMESPACE other; CREATE TABLE other.t AS SELECT 9 AS id;"
      "CREATE VIEW hidden AS FROM query_table('t')");
  for (size_t i = 0; i < queries.size(); ++i) run(formatted("CREATE VIEW v{} AS {}", i, queries[i]));
  run("USE other; CREATE TEMP TABLE t AS SELECT 42 AS id; CREATE TEMP VIEW v0 AS SELECT 43 AS id");
  for (size_t i = 0; i < queries.size(); ++i) {
    EXPECT_EQ(row(formatted("WITH t AS (SELECT 44 AS id) FROM default.v{}", i)), "1") << queries[i];
    EXPECT_EQ(row(formatted("SELECT (SELECT max(id) FROM default.v{} v WHERE v.id < t.id) FROM t", i)), "1")
        << queries[i];
  }
  EXPECT_ERROR(run("FROM default.hidden"), InvalidInputError, "temporary t");
  run("DROP TABLE default.t");
  EXPECT_ERROR(run("FROM default.v0"), NotFoundError, "default.t");
  EXPECT_ERROR(run("FROM default.v1"), NotFoundError, "default.t");
}

TEST_F(Views, ThatComeToReadThemselvesFail) {
  run("CREATE TABLE t (a INT); CREATE VIEW v AS FROM t; DROP TABLE t; ALTER VIEW v RENAME TO t");
  EXPECT_ERROR(run("FROM t"), InvalidInputError, "recursion");
}

TEST_F(Views, AreNotTables) {
  run("CREATE TABLE t (a INT); CREATE VIEW v AS FROM t; CREATE VIEW w AS FROM v; CREATE TEMP TABLE s (a "
      "INT)");
  EXPECT_ERROR(run("INSERT INTO v VALUES (1)"), InvalidInputError, "is a view");
  EXPECT_ERROR(run("DROP TABLE v"), InvalidInputError, "DROP VIEW");
  EXPECT_ERROR(run("DROP VIEW t"), InvalidInputError, "DROP TABLE");
  EXPECT_ERROR(run("CREATE VIEW t AS SELECT 1"), AlreadyExistsError, "default.t");
  EXPECT_ERROR(run("CREATE OR REPLACE VIEW v AS FROM w"), InvalidInputError, "itself");
  EXPECT_ERROR(run("CREATE VIEW x AS FROM s"), InvalidInputError, "temporary");
  EXPECT_ERROR(run("FROM v VERSION AS OF 1"), UnsupportedError, "no snapshots");
  EXPECT_ERROR(run("DROP TABLE t; FROM w"), NotFoundError, "default.t");
}

}  // namespace
}  // namespace bergy::test
