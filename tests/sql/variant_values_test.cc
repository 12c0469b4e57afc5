// The values in variants keep their meaning through functions, keys and casts.

#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

class VariantValues : public SqlTest {
 protected:
  /// `t (v)`, with each of these JSON values as `v.p`.
  void create(const std::string& values, bool is_shredded = true) {
    run(
        formatted("DROP TABLE IF EXISTS t; CREATE TABLE t (v VARIANT) "
                  "TBLPROPERTIES ('format-version' = '3', 'write.parquet.shred-variants' = '{}');"
                  "INSERT INTO t SELECT ('{{\"p\": ' || unnest(string_split('{}', ' ')) || '}}')::JSON",
                  is_shredded, values));
  }

  void expect_advice(const std::string& query) {
    EXPECT_THAT([&] { run(query); },
                testing::ThrowsMessage<Error>(testing::ContainsRegex("cast th.* to .* type")))
        << query;
  }
};

TEST_F(VariantValues, FunctionsThatOrderOrComputeAskForACast) {
  create("10 2.5 19.99");
  for (const char* call : {"least(v.p, 3)",
                           "greatest(v.p, v.p)",
                           "median(v.p)",
                           "quantile_disc(v.p, 1.0)",
                           "list(v.p ORDER BY v.p)",
                           "list_min(list(v.p))",
                           "list_max([v.p])",
                           "list_sort([v.p])",
                           "list_distinct([v.p])",
                           "arg_max(1, v.p)",
                           "list_contains([v.p], v.p)",
                           "max(v.p) OVER ()",
                           "max({a: v.p})",
                           "histogram(v.p)",
                           "MAP {v.p: 1}",
                           "list_transform([v.p], x -> least(x, x))",
                           "v.p * 1.2",
                           "v.p + 1",
                           "-v.p",
                           "sum(v.p)",
                           "avg(v.p)",
                           "round(v.p, 1)",
                           "abs(v.p)",
                           "year(v.p)",
                           "len(v.p)",
                           "list_extract(v.p, 1)",
                           "list_sort(v.p)",
                           "1 FROM t ORDER BY [v.p] --"})
    expect_advice(formatted("SELECT {} FROM t", call));
}

TEST_F(VariantValues, FunctionsThatMoveOrPrintThemWork) {
  create("10 2.50 19.99");
  EXPECT_EQ(
      row("SELECT arg_min(v.p, v.p::DOUBLE), len(list(v.p)), list_first(list(v.p ORDER BY v.p::DOUBLE)), "
          "sum(v.p::DECIMAL(9, 2)), max(length(v.p::VARCHAR)) FROM t"),
      "2.50|3|2.50|32.49|5");
  EXPECT_EQ(row("SELECT to_json(v), json_object('a', [v.p]), upper(v.p) FROM t WHERE v.p < 3"),
            R"({"p":2.50}|{"a":[2.5]}|2.50)");
  EXPECT_EQ(row("SELECT {a: v}::JSON FROM t WHERE v.p = 10"), R"({"a":{"p":10}})");
  create("0.1234567890123456789012");
  EXPECT_EQ(row("SELECT to_json(v.p) FROM t"), "0.1234567890123456789012");
  EXPECT_ERROR(run("SELECT json_array(v) FROM t"), UnsupportedError, "would lose digits");
}

TEST_F(VariantValues, EqualNumbersAreOneKey) {
  create("3 3.0 3.00 3e0 2.50 2.500 0.1 1e-1 0.10000000000000000001 1e300");
  const Rows sizes{"1", "1", "2", "2", "4"};
  for (const std::string key : {"v.p", "v"}) {
    EXPECT_EQ(sorted(formatted("SELECT count(*) FROM t GROUP BY {}", key)), sizes);
    EXPECT_EQ(sorted(formatted("SELECT n FROM (SELECT {}, count(*) n FROM t GROUP BY ALL)", key)), sizes);
    for (const char* query :
         {"SELECT count(DISTINCT {0}) FROM t", "SELECT count(DISTINCT {0}) OVER () FROM t LIMIT 1",
          "SELECT count(DISTINCT hash({0})) FROM t", "SELECT count(*) FROM (SELECT DISTINCT {0} FROM t)",
          "SELECT count(*) FROM (SELECT {0} FROM t UNION SELECT {0} FROM t)",
          "SELECT count(*) FROM (SELECT [{0}] FROM t UNION SELECT [{0}] FROM t)",
          "SELECT count(*) FROM (SELECT {0} FROM t INTERSECT SELECT {0} FROM t)",
          "SELECT count(*) FROM (FROM t QUALIFY row_number() OVER (PARTITION BY {0}) = 1)",
          "SELECT max(n) FROM (SELECT dense_rank() OVER (ORDER BY {0}) n FROM t)"})
      EXPECT_EQ(row(std::vformat(query, std::make_format_args(key))), "5") << query << key;
  }
  EXPECT_EQ(row("SELECT count(*) FROM t a JOIN t b ON a.v.p = b.v.p"), "26");
  EXPECT_EQ(row("SELECT count(*) FROM (SELECT v.p FROM t EXCEPT SELECT 2.5::FLOAT::VARIANT)"), "4");
  EXPECT_EQ(
      row("SELECT count(*) FROM (SELECT v.p FROM t EXCEPT ALL SELECT 3::TINYINT::VARIANT FROM range(3))"),
      "7");
  EXPECT_EQ(row("SELECT v.p FROM t ORDER BY v.p LIMIT 1 OFFSET 2"), "0.10000000000000000001");
  expect_advice("SELECT [v] FROM t EXCEPT SELECT [v] FROM t");
  expect_advice("FROM t a JOIN t b ON [a.v] = [b.v]");
  expect_advice("WITH RECURSIVE r AS (FROM t UNION FROM r) FROM r");
}

TEST_F(VariantValues, AGroupShowsOneOfItsValues) {
  create("2.50 2.50");
  for (const char* query : {"SELECT v.p FROM t GROUP BY v.p", "SELECT v.p FROM t GROUP BY ALL",
                            "SELECT DISTINCT v.p FROM t", "SELECT v.p FROM t INTERSECT SELECT 2.5::VARIANT"})
    EXPECT_EQ(row(query), "2.50") << query;
}

TEST_F(VariantValues, FloatsAndDecimalsAreCastByTheirDigits) {
  for (const bool is_shredded : {true, false}) {
    create(R"({"a":3.32695e3,"b":1.005e0,"c":7.81345853574105267,"d":[1.005e0,2]})", is_shredded);
    EXPECT_EQ(
        row("SELECT v.p.a::DECIMAL(38, 18), v.p.b::DECIMAL(9, 2), v.p.c::DOUBLE, v.p.d::DECIMAL(3, 2)[], "
            "v.p::STRUCT(b DECIMAL(9, 2), c DOUBLE), TRY_CAST(v.p.a AS DECIMAL(4, 1)) FROM t"),
        "3326.950000000000000000|1.01|7.813458535741053|[1.01, 2.00]|{'b': 1.01, 'c': "
        "7.813458535741053}|NULL");
  }
  EXPECT_EQ(row("SELECT 5502091::FLOAT::VARIANT::DECIMAL(9, 2)"), "5502091.00");
  EXPECT_EQ(
      row("SELECT count(*) FROM (SELECT CASE WHEN i % 7 > 0 THEN i / 1000 END AS x FROM range(5000) r(i)) "
          "WHERE x::VARIANT::DECIMAL(9, 2) IS NOT DISTINCT FROM x::DECIMAL(9, 2)"),
      "5000");
}

TEST_F(VariantValues, ALargeFloatBecomesTheDecimalThatItPrintsAs) {
  EXPECT_EQ(row("SELECT 9.207674262789277e16::DECIMAL(38, 2), 303368512::FLOAT::DECIMAL(38, 2), "
                "9.207674262789277e16::VARIANT::DECIMAL(20, 0)"),
            "92076742627892770.00|303368500.00|92076742627892770");
}

TEST_F(VariantValues, JsonKeepsItsDigits) {
  create("0.1234567890123456789012 12345678901234567890123 2.50 -7 1e2");
  EXPECT_EQ(rows("SELECT v.p, variant_typeof(v.p) FROM t ORDER BY v.p"),
            (Rows{"-7|INT64", "0.1234567890123456789012|DECIMAL(38, 22)", "2.50|DECIMAL(18, 2)",
                  "100.0|DOUBLE", "12345678901234567890123|DECIMAL(38, 0)"}));
  const std::string json = R"({"1:":"2\",\\","b":[null,{},true,1.10,[]],"c":{"d":-0.20}})";
  EXPECT_EQ(row(formatted("SELECT '{}'::JSON::VARIANT::JSON", json)), json);
  EXPECT_EQ(row("SELECT {a: [' 1.10 '::JSON]}::VARIANT::JSON"), R"({"a":[1.10]})");
  const std::string too_long = formatted("'[{}]'::JSON", std::string(40, '7'));
  EXPECT_ERROR(run(formatted("INSERT INTO t VALUES ({})", too_long)), InvalidInputError, "more digits");
  EXPECT_EQ(row(formatted("SELECT TRY_CAST({} AS VARIANT)", too_long)), "NULL");
}

}  // namespace
}  // namespace bergy::test
