// Text becomes a value exactly or is refused, wherever SQL meets it.

#include <fstream>

#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;

class TextValues : public SqlTest {
 protected:
  /// Each way of writing `text` to a column of the type. They leave it in `v` of `t`.
  static std::vector<std::string> writes_of(const std::string& type, const std::string& text) {
    const std::string table =
        formatted("CREATE OR REPLACE TABLE t (id INT, v {}) TBLPROPERTIES ('format-version' = '3');", type);
    const auto nested = [&](const std::string& container, const std::string& value, const std::string& part) {
      return formatted(
          "CREATE OR REPLACE TABLE n (c {}) TBLPROPERTIES ('format-version' = '3'); INSERT INTO n VALUES "
          "({}); {} INSERT INTO t SELECT 1, {} FROM n",
          container, value, table, part);
    };
    const std::string literal = "'" + text + "'";
    const std::string with_row = table + "INSERT INTO t VALUES (1, NULL);";
    return {
        formatted("{} INSERT INTO t VALUES (1, {})", table, literal),
        formatted("{} INSERT INTO t SELECT 1, s FROM (VALUES ({})) r(s)", table, literal),
        formatted("{} INSERT INTO t VALUES (1, to_json({}::VARCHAR))", table, literal),
        formatted("{} INSERT INTO t VALUES (1, {}::VARIANT)", table, literal),
        formatted("{} UPDATE t SET v = {}", with_row, literal),
        formatted("{} MERGE INTO t USING (SELECT 1 id, {} v) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
                  with_row, literal),
        formatted("{} ALTER TABLE t ALTER COLUMN v SET DEFAULT {}; INSERT INTO t (id) VALUES (1)", table,
                  literal),
        nested(formatted("ARRAY<{}>", type), "[" + literal + "]", "c[1]"),
        nested(formatted("ARRAY<{}>", type), formatted("'[\"{}\"]'", text), "c[1]"),
        nested(formatted("STRUCT<a: {}>", type), formatted("'{{\"a\": \"{}\"}}'::JSON", text), "c.a"),
        nested(formatted("MAP<STRING, STRUCT<a: {}>>", type), formatted("MAP {{'k': {{a: {}}}}}", literal),
               "c['k'].a"),
    };
  }

  void expect_stored(const std::string& type, const std::string& text, const std::string& expected) {
    for (const std::string& write : writes_of(type, text))
      EXPECT_EQ(row(write + "; SELECT v FROM t"), expected) << write;
    EXPECT_EQ(row("SELECT count(*) FROM t WHERE v = :text", {{"text", text}}), "1") << text;
  }

  void expect_refused(const std::string& type, const std::string& text) {
    for (const std::string& write : writes_of(type, text)) {
      SCOPED_TRACE(write);
      EXPECT_ERROR(run(write), InvalidInputError, "does not fit column");
    }
  }

  std::string row(const std::string& script, const sql::Parameters& parameters = {}) {
    return run(script, parameters).lines().at(0);
  }
};

TEST_F(TextValues, AreStoredExactly) {
  expect_stored("TIMESTAMPTZ", "2026-05-06T07:08+02:00", "2026-05-06 05:08:00+00");
  expect_stored("TIMESTAMP", "20260506T0708Z", "2026-05-06 07:08:00");
  expect_stored("DATE", "2026-W19-3", "2026-05-06");
  expect_stored("INT", "2.0", "2");
  expect_stored("DECIMAL(20, 2)", "12345678901234567.89", "12345678901234567.89");
}

TEST_F(TextValues, AreRefusedIfTheyWouldChange) {
  expect_refused("TIMESTAMPTZ", "soon");
  expect_refused("TIMESTAMPTZ", "2026-02-30 10:00:00");
  expect_refused("TIMESTAMP", "2026-03-02 14:00:00+05:00");
  expect_refused("TIMESTAMP", "2026-03-02 14:00:00.0000001");
  expect_refused("TIME", "10:00 PM");
  expect_refused("DATE", "2026-03-02 14:00");
  expect_refused("INT", "2.5");
  expect_refused("DECIMAL(5, 2)", "0.004");
  expect_refused("FLOAT", "1e40");
  EXPECT_ERROR(run("CREATE TABLE ns (v TIMESTAMP_NS) TBLPROPERTIES ('format-version' = '3'); INSERT INTO ns "
                   "VALUES ('2026-03-02 14:00+05:00')"),
               InvalidInputError, "has no zone");
}

TEST_F(TextValues, OfJsonOutliveTheirCast) {
  run("CREATE TABLE t (c STRUCT<s: STRING>); INSERT INTO t SELECT to_json({s: repeat('x', 20) || i}) FROM "
      "range(5000) r(i)");
  EXPECT_EQ(row("SELECT count(DISTINCT c.s) FROM t WHERE c.s LIKE 'xxxxxxxxxxxxxxxxxxxx%'"), "5000");
}

TEST_F(TextValues, WithoutAnOffsetAreInTheSessionsZone) {
  run("SET TimeZone = 'Europe/Oslo'; CREATE TABLE t (z TIMESTAMPTZ);"
      "INSERT INTO t FROM (VALUES ('2026-07-01T12:00'), (NULL), ('2026-07-01T12:00Z'), ('2026-01-01 12:00 "
      "Asia/Tokyo')); SET TimeZone = 'UTC'");
  EXPECT_THAT(sorted("FROM t"), ElementsAre("2026-01-01 03:00:00+00", "2026-07-01 10:00:00+00",
                                            "2026-07-01 12:00:00+00", "NULL"));
}

TEST_F(TextValues, AreComparedExactly) {
  run("CREATE TABLE t AS FROM (VALUES (2, DATE '2026-03-02'), (3, DATE '2026-03-03')) r(i, d)");
  EXPECT_EQ(row("SELECT list(i) FROM t WHERE d >= '2026-03-02 10:00'"), "[3]");
  EXPECT_EQ(row("SELECT list(i) FROM t WHERE '2026-03-02 10:00' > d"), "[2]");
  EXPECT_EQ(row("SELECT list(i) FROM t WHERE d BETWEEN '2026-03-02 00:01' AND '2026-03-03 23:59:59'"), "[3]");
  for (const char* statement :
       {"DELETE FROM t WHERE d = '2026-03-02 10:00'", "DELETE FROM t WHERE i = '2.5'",
        "DELETE FROM t WHERE len(list_filter([i], lambda x: x = '2.5')) > 0",
        "MERGE INTO t USING (SELECT '2.5' k) s ON t.i = s.k WHEN MATCHED THEN DELETE"}) {
    SCOPED_TRACE(statement);
    EXPECT_ERROR(run(statement), InvalidInputError, "would be rounded");
  }
  EXPECT_EQ(row("SELECT count(*) FROM t JOIN (VALUES ('2.0'), ('3')) s(k) ON i = k"), "2");
}

TEST_F(TextValues, OnlyACastRoundsAndNoneDropsAnOffset) {
  EXPECT_EQ(
      row("SELECT '2.5'::INT, '2026-03-02T10:00Z'::DATE, TRY_CAST('soon' AS TIMESTAMPTZ), 'infinity'::DATE"),
      "3|2026-03-02|NULL|infinity");
  EXPECT_ERROR(run("SELECT TIMESTAMP '2026-03-02 14:00:00+05:00'"), InvalidInputError, "has no zone");
  EXPECT_ERROR(run("SELECT s::DATE FROM (VALUES ('02-03-26')) r(s)"), InvalidInputError, "YYYY-MM-DD");
}

TEST_F(TextValues, AnArgumentThatDoesNotParseIsNotItsDefault) {
  run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)");
  const std::string scan = formatted("FROM iceberg_scan('{}/default/t', ", warehouse.path());
  for (const std::string& statement :
       std::vector<std::string>{"CALL system.expire_snapshots('t', older_than => 'soon')",
                                "CALL system.expire_snapshots('t', retain_last => 1.5)",
                                "CALL system.remove_orphan_files('t', older_than => '2026-02-30 10:00:00')",
                                "FROM t TIMESTAMP AS OF 'soon'", scan + "snapshot_from_timestamp => 'soon')",
                                scan + "snapshot_from_id => 1.5)"}) {
    SCOPED_TRACE(statement);
    EXPECT_ERROR(run(statement), InvalidInputError, "does not fit");
  }
  EXPECT_EQ(row("SELECT count(*) FROM t TIMESTAMP AS OF '2999-01-01T00:00Z'"), "2");
  EXPECT_ERROR(run("FROM t TIMESTAMP AS OF '2000-01-01T00:00Z'"), NotFoundError, "2000-01-01 00:00:00");
}

TEST_F(TextValues, OfACsvFileDoNotPassThroughAGuessedType) {
  const std::string file = warehouse.path() + "/in.csv";
  std::ofstream(file) << "m,s,b,n\n12345678901234567.89,1.50,yes,2.5\n";
  run("CREATE TABLE t (m DECIMAL(20, 2), s STRING, b STRING, n INT)");
  const std::string expected = "12345678901234567.89|1.50|yes";
  EXPECT_EQ(row(formatted("INSERT INTO t SELECT m, s, b, n * 2 FROM '{}'; FROM t", file)), expected + "|5");
  EXPECT_EQ(row(formatted("TRUNCATE t; MERGE INTO t USING '{}' r ON false WHEN NOT MATCHED THEN INSERT (m, "
                          "s, b) VALUES (r.m, r.s, r.b); FROM t",
                          file)),
            expected + "|NULL");
  EXPECT_ERROR(run(formatted("INSERT INTO t FROM '{}'", file)), InvalidInputError, "column n");
  EXPECT_EQ(row(formatted("CREATE TABLE guessed AS FROM '{}'; SELECT typeof(n) FROM guessed", file)),
            "DOUBLE");
}

TEST_F(TextValues, OfAFileAreRefusedWhereItsGuessedTypeWouldChangeThem) {
  const auto file = [&](const std::string& name, const char* text) {
    std::ofstream(warehouse.path() + "/" + name) << text;
    return formatted("'{}/{}'", warehouse.path(), name);
  };
  const auto merge = [](const char* table, const std::string& source) {
    return formatted("MERGE INTO {} t USING {} s ON t.k = s.k WHEN NOT MATCHED THEN INSERT *", table, source);
  };
  run("CREATE TABLE n (k DECIMAL(38, 2)); CREATE TABLE s (k STRING); CREATE TABLE d (k DATE);"
      "CREATE TABLE z (k TIMESTAMPTZ)");
  const std::string longs = file("long.csv", "k\n18446744073709551617\n");
  run("INSERT INTO n VALUES (18446744073709551616)");
  EXPECT_ERROR(run(merge("n", longs)), InvalidInputError, "CSV column k");
  EXPECT_ERROR(run("INSERT INTO n FROM " + longs + " ORDER BY k"), InvalidInputError, "CSV column k");
  const std::string shorts = file("short.csv", "k\n1.10\n0.1\n");
  EXPECT_THAT(sorted("TRUNCATE n;" + merge("n", shorts) + "; FROM n"), testing::ElementsAre("0.10", "1.10"));
  EXPECT_ERROR(run(merge("s", shorts)), InvalidInputError, "another spelling");
  EXPECT_ERROR(run("INSERT INTO d FROM " + file("days.csv", "k\n03/04/2026\n")), InvalidInputError,
               "column k");
  const std::string insert = "INSERT INTO z FROM " + file("z.json", R"({"k": "2026-05-06T14:00:00Z"})");
  EXPECT_ERROR(run("SET TimeZone = 'America/New_York';" + insert + " ORDER BY k"), InvalidInputError,
               "lost their zone");
  EXPECT_EQ(row(insert + "; FROM z"), "2026-05-06 10:00:00-04");
}

TEST_F(TextValues, DoNotGiveAMapOneKeyTwice) {
  run("CREATE TABLE m (x MAP<INT, INT>)");
  EXPECT_ERROR(run("INSERT INTO m VALUES (MAP {'1': 1, '01': 2})"), InvalidInputError, "there twice");
}

TEST_F(TextValues, OfASubqueryAreComparedExactly) {
  EXPECT_ERROR(run("SELECT 3 = (SELECT '2.5')"), InvalidInputError, "2.5");
  EXPECT_EQ(row("SELECT 3 = (SELECT '3.0'), (SELECT '2.5')::INT, CAST((SELECT '2.5') AS INT)"), "true|3|3");
}

}  // namespace
}  // namespace bergy::test
