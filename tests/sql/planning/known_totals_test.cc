// Totals that come from manifests, wholly or in part, and the counts of distinct values for the optimiser.

#include <random>

#include "base/formatted.h"
#include "support/scan_fixture.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;

class KnownTotals : public ScanTest {
 protected:
  void SetUp() override {
    run("CREATE TABLE t PARTITIONED BY (days(ts)) TBLPROPERTIES ('format-version' = '3', "
        "'write.delete.mode' = 'merge-on-read') AS SELECT TIMESTAMPTZ '2026-01-30 00:00:00+00' + to_hours(i) "
        "AS ts, "
        "i, nullif(i % 4, 0) AS n FROM range(120) r(i)");
  }
};

TEST_F(KnownTotals, CountsByDayWithNoDataFile) {
  EXPECT_THAT(analyze("SELECT ts::DATE, count(*) FROM t GROUP BY 1"), HasSubstr("manifests: 5"));
  run("DELETE FROM t WHERE i % 100 = 1");
  remove_data_files();
  EXPECT_EQ(sorted("SELECT ts::DATE, count(*) FROM t GROUP BY 1"),
            (Rows{"2026-01-30|23", "2026-01-31|24", "2026-02-01|24", "2026-02-02|24", "2026-02-03|23"}));
  EXPECT_EQ(
      sorted(
          "SELECT strftime(ts, '%Y-%m'), count(n), max(day(ts)) FROM t WHERE i BETWEEN 24 AND 95 GROUP BY 1"),
      (Rows{"2026-01|18|31", "2026-02|36|2"}));
  EXPECT_EQ(sorted("SELECT DISTINCT month(ts) FROM t"), (Rows{"1", "2"}));
}

TEST_F(KnownTotals, ScansOnlyTheEdgesOfARange) {
  run("DELETE FROM t WHERE i % 100 = 50");
  remove_data_files({"2026-01-30", "2026-02-03"});
  EXPECT_EQ(row("SELECT count(*) FROM t WHERE ts >= '2026-01-30 20:00' AND ts < '2026-02-03 02:00'"), "77");
}

TEST_F(KnownTotals, LeavesOutAGroupWhoseRowsAreAllDeleted) {
  run("DELETE FROM t WHERE i % 1000 < 24");
  EXPECT_EQ(row("SELECT count(*), min(day) FROM (SELECT ts::DATE AS day, count(*) FROM t GROUP BY 1)"),
            "4|2026-01-31");
}

TEST_F(KnownTotals, CountsNoFileTwiceBelowAJoin) {
  EXPECT_EQ(rows("SELECT c FROM (SELECT i // 60 AS k, count(*) AS c FROM t GROUP BY 1) JOIN (SELECT "
                 "unnest([1]) AS k) USING (k)"),
            Rows{"60"});
}

TEST_F(KnownTotals, IsAReadOfItsTransaction) {
  run("BEGIN; SELECT ts::DATE, count(*) FROM t WHERE year(ts) = 2026 GROUP BY 1; INSERT INTO t VALUES "
      "('2020-01-01', 0, 0)");
  run_script(*connect(), "INSERT INTO t VALUES ('2026-06-01', 0, 0)");
  EXPECT_THROW(run("COMMIT"), ConflictError);
}

TEST_F(KnownTotals, GivesTheOptimiserRecordedDistinctCounts) {
  run("CREATE TABLE u AS SELECT i, 'k' || i % 8 AS kind FROM range(4000) r(i); CALL "
      "system.compute_table_stats('u');"
      "INSERT INTO u FROM u");
  const auto plan = [&] { return join(rows("EXPLAIN SELECT i FROM u WHERE kind = 'k1'"), " "); };
  EXPECT_THAT(plan(), HasSubstr("~1,000 rows"));
  disable_shortcuts("distinct_counts");
  EXPECT_THAT(plan(), HasSubstr("~1,600 rows"));
}

class PlanProperty : public ScanTest, public testing::WithParamInterface<unsigned> {
 protected:
  void SetUp() override {
    const std::string rows =
        "SELECT i AS id, TIMESTAMP '1969-12-29' + to_minutes(i) AS ts, nullif(i // 2500, 2)::INT AS p, "
        "CASE WHEN i % 7 > 0 THEN (hash(i) % 1000)::DECIMAL(9, 2) END AS n, "
        "CASE WHEN i = 77 THEN 'nan' ELSE -(i % 5000)::DOUBLE END AS d, repeat('s', 15) || i // 100 AS s, "
        "{'k': nullif(i // 3, 9)} AS nested FROM range(12000) r(i)";
    const std::string deleted = pick({"false", "id % 11 = 0", "id % 100000 > 11900", "id % 100000 < 2500"});
    run(formatted(
        "CREATE TEMP TABLE truth AS {0}; CREATE TABLE t {1} TBLPROPERTIES ('format-version' = '{2}', "
        "'write.delete.mode' = 'merge-on-read', 'write.parquet.row-group-limit' = '1000', "
        "'write.format.default' = '{3}', 'write.metadata.metrics.default' = '{4}') AS FROM truth WHERE id < "
        "5000;"
        "INSERT INTO t FROM truth WHERE id >= 5000; DELETE FROM truth WHERE {5}; DELETE FROM t WHERE {5}",
        rows,
        pick({"", "", "PARTITIONED BY (p)", "PARTITIONED BY (days(ts))",
              "PARTITIONED BY (truncate(3000, id))"}),
        pick({"2", "3", "3"}), pick({"parquet", "parquet", "parquet", "orc"}),
        pick({"truncate(16)", "truncate(16)", "full", "counts", "none"}), deleted));
  }

  std::string pick(const Rows& items) { return items[random_() % items.size()]; }

  std::string where() {
    return pick({"true", "true", "id >= 3000", "ts BETWEEN '1969-12-30 12:00' AND '1970-01-04'",
                 "p IN (0, 3)", "p IS NULL", "n > 990", "p % 2 = 1", "id % 3 = 0", "id < 0",
                 "dayofweek(ts) < 4 AND id > 10"});
  }

  void compare(const std::string& query, std::string_view shortcut) {
    const Rows expected = true_rows(query);
    for (const std::string_view off : {std::string_view(), shortcut}) {
      disable_shortcuts(off);
      ASSERT_EQ(rows(query), expected) << query << " without '" << off << "'";
    }
  }

  std::mt19937 random_{GetParam() + (100 * static_cast<unsigned>(GTEST_FLAG_GET(random_seed)))};
};

TEST_P(PlanProperty, GivesTheRowsOfAPlainTable) {
  for (int trial = 0; trial < 8; ++trial) {
    const std::string keys =
        pick({"", "", "p, ", "ts::DATE, ", "year(ts), p + 1, ", "id // 6000, ", "left(s, 3), "});
    const auto total = [&] {
      return formatted("{}({})", pick({"count", "min", "max"}),
                       pick({"id", "ts", "p", "n", "s", "nested.k", "month(ts)"}));
    };
    compare(formatted("SELECT {}{}, {} FROM t WHERE {} GROUP BY ALL ORDER BY ALL", keys,
                      pick({"count(*)", total()}), total(), where()),
            "partial_counts");

    const std::string key = pick({"id", "ts", "p", "n", "d", "s", "nested.k"});
    const std::string order = key + pick({"", " DESC", " NULLS FIRST", " DESC NULLS FIRST"});
    const std::string source = pick({"t", "t", "t", "t JOIN range(0, 12000, 500) r(id) USING (id)"});
    const std::string limit =
        formatted("LIMIT {} OFFSET {}", pick({"1", "10", "1500"}), pick({"0", "0", "300"}));
    compare(formatted("SELECT id, s FROM {} WHERE {} ORDER BY {}, id DESC {}", source, where(), order, limit),
            "top_n_order");
    compare(formatted("SELECT {} FROM {} WHERE {} ORDER BY {} {}", key == "d" ? "d + 0" : key, source,
                      where(), order, limit),
            "run_time_pruning");
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, PlanProperty, testing::Range(0U, 12U));

}  // namespace
}  // namespace bergy::test
