// Tests of functions of a column must prune as ranges do, and give the rows of plain DuckDB.

#include <random>

#include "base/formatted.h"
#include "bergy/bergy.h"
#include "bergy/engine/scans.h"
#include "support/scan_fixture.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;

class FunctionFilters : public ScanTest {
 protected:
  int64_t library_count(const std::string& filter) {
    const Table table = open_catalog({.warehouse = warehouse.path()}).load_table("default.t");
    return count_rows(state_of(table), {.filter = filter});
  }

  void create_days() {
    run("CREATE TABLE t PARTITIONED BY (days(ts)) AS SELECT TIMESTAMPTZ '2026-01-30 00:00:00+00' + "
        "to_hours(i) AS ts, i FROM range(120) r(i)");
  }
};

TEST_F(FunctionFilters, ReadOnlyTheDaysThatTheyName) {
  create_days();
  remove_data_files({"2026-02-01"});
  for (const std::string filter :
       {"ts::DATE = '2026-02-01'", "strftime(ts, '%Y-%m-%d') = '2026-02-01'",
        "strftime(ts, '%d/%m') = '01/02'", "day(ts) = 1 AND month(ts) = 2 AND year(ts) = 2026",
        "dayname(ts) = 'Sunday'", "epoch(ts) BETWEEN 1769904000 AND 1769990399"}) {
    EXPECT_EQ(row("SELECT sum(i) FROM t WHERE " + filter), "1428") << filter;
    EXPECT_EQ(library_count(filter), 24) << filter;
  }
  EXPECT_EQ(row("SELECT sum(i) FROM t WHERE lower(dayname(ts)) || month(ts) = 'sunday2'"), "1428");
}

TEST_F(FunctionFilters, FollowTheSessionsZone) {
  create_days();
  remove_data_files({"2026-01-31", "2026-02-01"});
  EXPECT_EQ(row("SELECT min(i), sum(1) FROM t WHERE (ts AT TIME ZONE 'Asia/Tokyo')::DATE = '2026-02-01'"),
            "39|24");
  EXPECT_EQ(row("SET TimeZone = 'Asia/Kolkata'; SELECT min(i), sum(1) FROM t WHERE ts::DATE = '2026-02-01'"),
            "43|24");
  EXPECT_THAT(analyze("FROM t WHERE ts::DATE = '2026-02-01'"), HasSubstr("Files skipped: 3 of 5"));
}

TEST_F(FunctionFilters, LeaveOtherCalendarsToDuckDb) {
  create_days();
  EXPECT_EQ(row("SET Calendar = 'buddhist'; SELECT count(*) FROM t WHERE year(ts) = 2569"), "120");
}

TEST_F(FunctionFilters, ChangeWholeFilesWithoutReadingThem) {
  create_days();
  remove_data_files();
  run("DELETE FROM t WHERE year(ts) = 2026 AND month(ts) = 1");
  EXPECT_EQ(row("SELECT count(*) FROM t"), "72");
}

TEST_F(FunctionFilters, DoNotFailOnAValueThatTheQueryAvoids) {
  run("CREATE TABLE t (p STRING) PARTITIONED BY (p); INSERT INTO t VALUES ('1'), ('oops'), ('3')");
  EXPECT_EQ(rows("FROM t WHERE p <> 'oops' AND p::INT > 1"), Rows{"3"});
  EXPECT_ERROR(run("FROM t WHERE p::INT > 1"), Error, "oops");
}

struct FunctionCase {
  std::string type;
  std::string zone;
  std::string partitioning;
  /// A query for the column `x`.
  std::string values;
  std::vector<std::string> functions;
};

/// Around changes of the clocks at midnight, by half an hour and by a whole day; and around the ends of eras.
std::string moments_as(const std::string& type, bool has_far_years = true) {
  return formatted(
      "SELECT {} AS x FROM (SELECT start::TIMESTAMP + to_minutes(m) - to_microseconds(u) AS moment FROM "
      "unnest(['1969-12-31 23:00', '2010-11-07 02:30', '2011-12-30 10:00', '2018-02-18 02:00', '2018-11-04 "
      "03:00', "
      "'2020-12-31 23:00', '2024-01-31', '2024-04-06 15:00', '2024-11-03 06:00'{}]) s(start), "
      "unnest([-60, -30, 0, 1, 30, 60, 330]) a(m), unnest([0, 1]) b(u))",
      type == "TIMESTAMPTZ" ? "make_timestamptz(epoch_us(moment))" : "moment::" + type,
      has_far_years ? ", '0001-01-01', '2024-02-28 (BC)', '9999-12-31 23:00', '20240-01-01'" : "");
}

std::vector<FunctionCase> function_cases() {
  const std::vector<std::string> of_days = {"x::DATE",
                                            "year(x)",
                                            "month(x)",
                                            "quarter(x)",
                                            "week(x)",
                                            "day(x)",
                                            "dayofweek(x)",
                                            "isodow(x)",
                                            "dayofyear(x)",
                                            "dayname(x)",
                                            "monthname(x)",
                                            "extract(year FROM x)",
                                            "epoch(x)",
                                            "epoch_ms(x)",
                                            "epoch_us(x)",
                                            "x::TIMESTAMP",
                                            "date_trunc('year', x)",
                                            "date_trunc('quarter', x)",
                                            "date_trunc('month', x)",
                                            "date_trunc('week', x)",
                                            "date_trunc('day', x)",
                                            "date_trunc('hour', x)",
                                            "x::DATE + 3",
                                            "x - INTERVAL 90 MINUTE",
                                            "x + INTERVAL 1 MONTH",
                                            "hour(x)",
                                            "year(x)::INT - 2000"};
  std::vector<std::string> of_dates = of_days;
  for (const std::string format : {"%Y", "%Y-%m", "%Y%m%d", "%Y-%m-%d %H:%M", "%d %b %y", "%j %a %w"})
    of_dates.push_back("strftime(x, '" + format + "')");
  std::vector<std::string> of_times = of_dates;
  of_times.insert(of_times.end(), {"minute(x)", "date_trunc('minute', x)", "time_bucket(INTERVAL 6 HOUR, x)",
                                   "time_bucket(INTERVAL 2 DAY, x)"});
  std::vector<FunctionCase> cases = {
      {"DATE", "UTC", "month(x)", moments_as("DATE"), of_dates},
      {"TIMESTAMP", "UTC", "day(x)", moments_as("TIMESTAMP"), of_times},
      {"TIMESTAMP_NS", "UTC", "year(x)", moments_as("TIMESTAMP_NS", false), of_days},
      {"TIMESTAMPTZ_NS", "UTC", "year(x)", moments_as("TIMESTAMPTZ_NS", false), of_days},
      {"TIMESTAMP",
       "America/Sao_Paulo",
       "day(x)",
       moments_as("TIMESTAMP", false),
       {"x::TIMESTAMPTZ", "x AT TIME ZONE 'America/New_York'", "x::DATE::TIMESTAMPTZ"}},
      {"TIMESTAMPTZ",
       "UTC",
       "day(x)",
       moments_as("TIMESTAMPTZ", false),
       {"x AT TIME ZONE 'America/New_York'", "(x AT TIME ZONE 'America/St_Johns')::DATE"}},
      {"BIGINT",
       "UTC",
       "truncate(10, x)",
       "SELECT unnest([-86401, -11, -10, -9, -1, 0, 1, 9, 10, 19, 86400]) AS x",
       {"x::INT", "x::DOUBLE", "x // 10", "x // -3", "7 - x", "x * 3 + 1", "to_timestamp(x)::DATE",
        "epoch_ms(x)"}},
      {"DECIMAL(5, 2)",
       "UTC",
       "x",
       "SELECT unnest([-1.5, -1.49, -0.5, 0, 0.49, 0.5, 999.99]) AS x",
       {"x::INT"}},
      {"STRING",
       "UTC",
       "truncate(2, x)",
       "SELECT unnest(['', 'h', 'he', 'heat', 'hel', 'hi', 'é', 'éé', 'é😀x']) AS x",
       {"left(x, 1)", "left(x, 2)", "substr(x, 1, 3)"}}};
  for (const char* zone : {"UTC", "America/New_York", "America/St_Johns", "America/Sao_Paulo", "Pacific/Apia",
                           "Australia/Lord_Howe"})
    cases.push_back({"TIMESTAMPTZ", zone, "day(x)", moments_as("TIMESTAMPTZ"), of_times});
  return cases;
}

class FunctionProperty : public FunctionFilters, public testing::WithParamInterface<size_t> {
 protected:
  std::string pick(const Rows& items) { return items[random_() % items.size()]; }

  /// Its constant is one of the function's own values.
  std::string test_of(const std::string& function, const FunctionCase& tested) {
    const Rows values =
        rows(formatted("SELECT DISTINCT ({})::STRING FROM truth WHERE x IS NOT NULL ORDER BY 1", function));
    const std::string type = row(formatted("SELECT typeof({}) FROM truth LIMIT 1", function));
    const auto literal = [&] {
      const std::string text =
          "'" + pick(tested.type == "STRING" ? rows("SELECT x FROM truth WHERE x IS NOT NULL") : values) +
          "'";
      return type == "VARCHAR" ? text : text + "::" + type;
    };
    const std::string negation = pick({"", "NOT "});
    switch (random_() % 8) {
      case 0: return formatted("{} {}IN ({}, {})", function, negation, literal(), literal());
      case 1:
        if (type == "VARCHAR")
          return formatted("{} {}LIKE '{}%'", function, negation, utf8_prefix(pick(values), 2));
        return formatted("{} IS {}NULL", function, negation);
      default:
        return formatted("{} {} {}", function, pick({"=", "=", "<>", "<", "<=", ">", ">="}), literal());
    }
  }

  /// `--gtest_random_seed` draws other tests.
  std::mt19937 random_{static_cast<unsigned>(GetParam() + (100 * GTEST_FLAG_GET(random_seed)))};
};

TEST_P(FunctionProperty, GivesTheRowsOfAPlainTable) {
  const FunctionCase tested = function_cases()[GetParam()];
  run(
      formatted("CREATE TEMP TABLE truth AS SELECT row_number() OVER () AS id, x::{} AS x FROM ({} UNION ALL "
                "SELECT NULL);"
                "CREATE TABLE t PARTITIONED BY ({}) TBLPROPERTIES ('format-version' = '3') AS FROM truth; "
                "SET TimeZone = '{}'",
                tested.type, tested.values, tested.partitioning, tested.zone));
  const bool is_time = tested.type.starts_with("TIME") || tested.type == "DATE";
  const size_t trials = 1 + (20 / tested.functions.size());
  for (const std::string& function : tested.functions) {
    for (size_t trial = 0; trial < trials; ++trial) {
      const std::string test = test_of(function, tested);
      const std::string day =
          pick({"2010-11-07", "2011-12-30", "2018-02-18", "2018-11-04", "2024-04-06", "2024-11-03"});
      const std::string near = formatted("x::DATE BETWEEN DATE '{0}' - 1 AND DATE '{0}' + 1", day);
      for (const std::string& filter : {test, is_time ? test + " AND " + near : "NOT (" + test + ")"}) {
        const std::string query = "SELECT id FROM t WHERE " + filter + " ORDER BY id";
        const Rows expected = true_rows(query);
        ASSERT_EQ(rows(query), expected) << filter;
        const bool may_be_too_wide = is_time && filter == test;
        if (tested.zone == "UTC" && !may_be_too_wide)
          ASSERT_EQ(library_count(filter), std::ssize(expected)) << filter;
      }
    }
    const std::string groups = formatted("SELECT {}, count(*) FROM t GROUP BY 1 ORDER BY 1", function);
    ASSERT_EQ(rows(groups), true_rows(groups)) << function;
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, FunctionProperty, testing::Range<size_t>(0, function_cases().size()));

}  // namespace
}  // namespace bergy::test
