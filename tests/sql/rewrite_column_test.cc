// ALTER COLUMN ... TYPE ... USING

#include "support/sql_fixture.h"

#include "base/formatted.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RewriteColumn : public SqlTest {
 protected:
  void create(const std::string& clauses = "") {
    run(formatted(
        "CREATE TABLE t (id BIGINT NOT NULL, amount BIGINT COMMENT 'net', s STRUCT<a: INT, zip: INT>) {};"
        "INSERT INTO t VALUES (1, 100, (1, 501)), (2, 250, NULL), (3, NULL, (3, NULL))",
        clauses));
  }
};

TEST_F(RewriteColumn, IsOneCommitThatKeepsThePast) {
  create("TBLPROPERTIES ('write.metadata.metrics.column.amount' = 'counts')");
  run("ALTER TABLE t CREATE TAG before");
  EXPECT_ERROR(run("ALTER TABLE t ALTER COLUMN amount TYPE DECIMAL(9, 2)"), InvalidInputError,
               "USING amount");
  const size_t versions = warehouse.files(".metadata.json").size();
  EXPECT_THAT(run("ALTER TABLE t ALTER COLUMN amount TYPE DECIMAL(9, 2) USING t.amount / 100").message,
              HasSubstr("rewrote 3 rows"));
  EXPECT_EQ(warehouse.files(".metadata.json").size(), versions + 1);
  EXPECT_THAT(sorted("SELECT * EXCLUDE s FROM t"), ElementsAre("1|1.00", "2|2.50", "3|NULL"));
  EXPECT_EQ(row("SELECT sum(amount) FROM t VERSION AS OF 'before'"), "350");
  EXPECT_THAT(row("SHOW CREATE TABLE t"),
              testing::AllOf(HasSubstr("COMMENT 'net'"), HasSubstr("column.amount")));
}

TEST_F(RewriteColumn, ReachesIntoStructs) {
  create();
  run("ALTER TABLE t ALTER COLUMN s.zip TYPE STRING USING lpad(s.zip::STRING, 5, '0')");
  EXPECT_THAT(sorted("SELECT id, s IS NULL, s.a, s.zip FROM t"),
              ElementsAre("1|false|1|00501", "2|true|NULL|NULL", "3|false|3|NULL"));
  run("ALTER TABLE t ALTER COLUMN s TYPE ARRAY<STRUCT<a: INT>> USING [{a: s.a}]");
  EXPECT_EQ(row("SELECT sum(s[1].a) FROM t"), "4");
  EXPECT_ERROR(run("ALTER TABLE t ALTER COLUMN s.element.a TYPE STRING USING 'x'"), UnsupportedError,
               "as a whole");
}

TEST_F(RewriteColumn, KeepsPartitionsOrderAndKeys) {
  for (const int version : {2, 3}) {
    create(formatted(
        "PARTITIONED BY (id, bucket(4, id)) SORTED BY (id DESC) TBLPROPERTIES ('format-version' = '{}')",
        version));
    run("ALTER TABLE t SET IDENTIFIER FIELDS id; DELETE FROM t WHERE id = 3");
    run("ALTER TABLE t ALTER COLUMN id TYPE STRING USING 'k' || id; INSERT INTO t (id) VALUES ('k9')");
    EXPECT_THAT(sorted("SELECT id FROM t"), ElementsAre("k1", "k2", "k9"));
    EXPECT_EQ(row("SELECT amount FROM t WHERE id = 'k2'"), "250");
    for (const char* kept :
         {"NOT NULL", "PARTITIONED BY (id, bucket(4, id)", "id DESC", "IDENTIFIER FIELDS id"})
      EXPECT_THAT(row("SHOW CREATE TABLE t"), HasSubstr(kept)) << version;
    EXPECT_EQ(row("SELECT sum(record_count) FROM t.partitions"), "3");
    run("DROP TABLE t PURGE");
  }
}

TEST_F(RewriteColumn, ChangesNothingIfItFails) {
  run("CREATE TABLE old (p INT) PARTITIONED BY (p) TBLPROPERTIES ('format-version' = '1')");
  EXPECT_ERROR(run("ALTER TABLE old ALTER COLUMN p TYPE STRING USING p"), InvalidInputError,
               "format version 2");
  create();
  const std::string alter = "ALTER TABLE t ALTER COLUMN ";
  EXPECT_ERROR(run(alter + "amount TYPE DATE USING amount::STRING"), InvalidInputError, "column amount");
  EXPECT_ERROR(run(alter + "id TYPE STRING USING amount"), InvalidInputError, "id");
  EXPECT_ERROR(run(alter + "amount TYPE STRING USING unnest(['a', 'b'])"), InvalidInputError, "UNNEST");
  EXPECT_ERROR(run(alter + "amount TYPE STRING USING amount, id TYPE INT"), UnsupportedError, "only change");
  run("ALTER TABLE t CREATE BRANCH audit");
  EXPECT_ERROR(run(alter + "amount TYPE STRING USING amount"), InvalidInputError, "branch audit");
  EXPECT_EQ(row("SELECT sum(amount), count(*) FROM t"), "350|3");
  EXPECT_EQ(warehouse.files(".parquet").size(), 1);
}

TEST_F(RewriteColumn, CannotBeRolledBackIntoNulls) {
  create();
  const std::string first = row("SELECT snapshot_id FROM t.snapshots");
  run("ALTER TABLE t ALTER COLUMN amount TYPE STRING USING amount");
  EXPECT_ERROR(run(formatted("CALL system.rollback_to_snapshot('t', {})", first)), InvalidInputError,
               "another type");
  EXPECT_ERROR(run("ALTER TABLE t CREATE BRANCH old AS OF VERSION " + first), InvalidInputError,
               "another type");
  EXPECT_THAT(sorted("INSERT OVERWRITE t FROM t VERSION AS OF " + first + "; SELECT amount FROM t"),
              ElementsAre("100", "250", "NULL"));
}

TEST_F(RewriteColumn, LosesNoRowOfAnotherWriter) {
  create();
  const auto other = connect();
  run("BEGIN; ALTER TABLE t ALTER COLUMN amount TYPE STRING USING amount");
  run_script(*other, "INSERT INTO t (id, amount) VALUES (4, 7)");
  EXPECT_ERROR(run("COMMIT"), ConflictError, "t");

  run_script(*other, "BEGIN; INSERT INTO t (id, amount) VALUES (5, 8)");
  run("ALTER TABLE t ALTER COLUMN amount TYPE STRING USING amount");
  EXPECT_ERROR(run_script(*other, "COMMIT"), ConflictError, "amount");

  run("BEGIN; ALTER TABLE t ALTER COLUMN amount TYPE INT USING amount");
  run_script(*other, "ALTER TABLE t CREATE BRANCH audit");
  EXPECT_ERROR(run("COMMIT"), ConflictError, "branch audit");
  EXPECT_THAT(sorted("SELECT amount FROM t"), ElementsAre("100", "250", "7", "NULL"));
}

}  // namespace
}  // namespace bergy::test
