// Pruning must never drop a matching row. The truth is DuckDB's answer on the same rows in a plain table.

#include <random>

#include "base/formatted.h"
#include "base/text.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using Strings = std::vector<std::string>;

struct ColumnKind {
  std::string type;
  // Few and close together, so that predicates land on the edges of bounds and partitions.
  Strings values;
  Strings transforms;
};

std::vector<ColumnKind> column_kinds() {
  const Strings numeric = {"bucket(3, {})", "truncate(10, {})", "truncate(4, {})"};
  const Strings timed = {"year({})", "month({})", "day({})", "hour({})", "bucket(3, {})"};
  const Strings floats = {"nan", "-inf", "-1.5", "-0.0", "0.0", "0.1", "1", "5", "inf"};
  const Strings moments = {"1968-12-31 23:59:59.999999", "1969-01-01 00:00:00",
                           "1969-12-31 00:00:00",        "1969-12-31 23:59:58.999999",
                           "1970-01-01 00:00:00",        "1970-01-01 00:59:59.999999",
                           "1970-01-01 01:00:00",        "2023-12-31 23:59:59.999999",
                           "2024-01-01 00:00:00",        "2024-02-29 12:00:00"};
  const std::string long_text(16, 'a');
  return {
      {"BOOLEAN", {"true", "false"}},
      {"INT", {"-2147483640", "-11", "-10", "-1", "0", "1", "9", "10", "2147483647"}, numeric},
      {"BIGINT", {"-9000000000", "-10", "-1", "0", "3", "4", "10", "9223372036854775807"}, numeric},
      {"FLOAT", floats},
      {"DOUBLE", floats},
      {"DECIMAL(5, 2)",
       {"-999.90", "-1.28", "-0.10", "-0.01", "0", "0.09", "0.10", "1.28", "999.99"},
       numeric},
      {"DECIMAL(30, 4)",
       {"-99999999999999999999.5", "-0.0001", "0", "0.0010", "12345678901234567890.1234"},
       numeric},
      {"DATE",
       {"0001-01-01", "1969-01-01", "1969-12-31", "1970-01-01", "1970-02-01", "2024-02-29", "9999-12-31"},
       {"year({})", "month({})", "day({})", "bucket(3, {})"}},
      {"TIME", {"00:00:00", "00:00:00.000001", "12:00:00", "23:59:59.999999"}, {"bucket(3, {})"}},
      {"TIMESTAMP", moments, timed},
      {"TIMESTAMPTZ", moments, timed},
      {"TIMESTAMP_NS",
       {"1969-12-31 23:59:58.999999999", "1970-01-01 00:00:00", "1970-01-01 00:00:00.000000001",
        "2024-01-01 00:00:00"},
       timed},
      {"VARCHAR",
       {"", "h", "he", "heat", "hel", "help", "null", "z", "é", "éé", "😀", long_text, long_text + "a",
        long_text + "b"},
       {"truncate(1, {})", "truncate(2, {})", "bucket(3, {})"}},
      {"BLOB",
       {"", "a", "ab", "\\x00", "\\x7F", "\\x80\\x01", "\\xFF\\xFF", long_text + "\\xFF"},
       {"truncate(1, {})", "bucket(3, {})"}},
      {"UUID",
       {"00000000-0000-0000-0000-000000000000", "10000000-0000-0000-1000-000000000000",
        "10000000-0000-0000-8000-000000000000", "80000000-0000-0000-0000-000000000000",
        "ffffffff-ffff-ffff-ffff-ffffffffffff"},
       {"bucket(3, {})"}},
  };
}

class PruningProperty : public SqlTest, public testing::WithParamInterface<int> {
 protected:
  size_t below(size_t limit) { return random_() % limit; }

  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }

  std::string literal(const ColumnKind& kind) {
    // A backslash is spelt out, so that no dialect takes it for an escape.
    std::string text = "'" + pick(kind.values) + "'";
    for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\'))
      text.replace(at, 1, "' || chr(92) || '");
    return formatted("CAST({} AS {})", below(8) == 0 ? "NULL" : text, kind.type);
  }

  std::string partition_term(size_t column) {
    std::string name = kNames[column];
    const Strings& transforms = kinds_[column].transforms;
    if (transforms.empty() || below(4) == 0) return name;
    return std::vformat(pick(transforms), std::make_format_args(name));
  }

  void insert_rows() {
    Strings tuples;
    for (size_t count = 1 + below(5); count > 0; --count) {
      const std::string nested = below(6) == 0 ? "NULL" : formatted("{{'c': {}}}", literal(kinds_[2]));
      tuples.push_back(
          formatted("({}, {}, {}, {})", next_id_++, literal(kinds_[0]), literal(kinds_[1]), nested));
    }
    const std::string values = join(tuples, ", ");
    run(formatted("INSERT INTO t VALUES {0}; INSERT INTO truth VALUES {0}", values));
  }

  void create_tables() {
    const std::vector<ColumnKind> all = column_kinds();
    kinds_ = {all[GetParam() % all.size()], pick(all), pick(all)};
    const std::string columns =
        formatted("(id INT, a {}, b {}, s STRUCT(c {}))", kinds_[0].type, kinds_[1].type, kinds_[2].type);
    const std::string first = partition_term(0);
    run(
        formatted("CREATE TEMP TABLE truth {0}; CREATE TABLE t {0} PARTITIONED BY ({1}) TBLPROPERTIES "
                  "('format-version' = '3', "
                  "'write.format.default' = '{2}', 'write.metadata.metrics.default' = '{3}', "
                  "'write.parquet.bloom-filter-enabled.column.b' = 'true')",
                  columns, first, pick(Strings{"parquet", "parquet", "parquet", "orc", "avro"}),
                  pick(Strings{"truncate(16)", "truncate(16)", "truncate(1)", "full", "counts", "none"})));
    for (int round = 0; round < 7; ++round) {
      if (round == 3) run("ALTER TABLE t ADD PARTITION FIELD " + partition_term(1 + below(2)));
      if (round == 5) run("ALTER TABLE t DROP PARTITION FIELD " + first);
      insert_rows();
    }
  }

  std::string test() {
    const size_t column = below(2) == 0 ? 0 : 1 + below(2);
    const ColumnKind& kind = kinds_[column];
    const std::string name = kNames[column];
    const std::string negation = below(3) == 0 ? "NOT " : "";
    switch (below(8)) {
      case 0: return formatted("{} IS {}NULL", name, negation);
      case 1: return formatted("{} {}IN ({}, {})", name, negation, literal(kind), literal(kind));
      case 2: return formatted("{} {}BETWEEN {} AND {}", name, negation, literal(kind), literal(kind));
      case 3:
        if (kind.type == "VARCHAR")
          return formatted("{} {}LIKE '{}{}'", name, negation, pick(kind.values),
                           pick(Strings{"%", "%", "_", "%p"}));
        if (kind.type == "FLOAT") return formatted("{} > CAST(0.1 AS DOUBLE)", name);
        if (kind.type == "INT" || kind.type == "DECIMAL(5, 2)")
          return formatted("{} {} {}", name, pick(Strings{"<", ">="}), pick(Strings{"-0.005", "9.5"}));
        [[fallthrough]];
      default:
        return formatted("{} {} {}", name, pick(Strings{"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"}),
                         literal(kind));
    }
  }

  std::string predicate(int depth) {
    if (depth == 0 || below(2) == 0) return test();
    if (below(4) == 0) return "NOT (" + predicate(depth - 1) + ")";
    return formatted("({} {} {})", predicate(depth - 1), below(2) == 0 ? "AND" : "OR", predicate(depth - 1));
  }

  std::string query() {
    if (below(8) > 0) return "SELECT id FROM {} WHERE " + predicate(2);
    if (below(2) == 0) return formatted("SELECT count(*) FROM {{}} WHERE {}", test());
    return formatted("SELECT id FROM {{}} JOIN (VALUES ({}), ({})) keys(k) ON a = k", literal(kinds_[0]),
                     literal(kinds_[0]));
  }

 private:
  static constexpr std::array<const char*, 3> kNames = {"a", "b", "s.c"};

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::vector<ColumnKind> kinds_;
  int next_id_ = 0;
};

TEST_P(PruningProperty, GivesTheRowsOfAPlainTable) {
  create_tables();
  ASSERT_EQ(sorted("FROM t"), sorted("FROM truth"));
  size_t matches = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const std::string text = query();
    const auto on = [&](const char* table) { return std::string(text).replace(text.find("{}"), 2, table); };
    // With its optimiser off, DuckDB prunes nothing of its own either.
    const Rows expected = sorted("PRAGMA disable_optimizer; " + on("truth"));
    run("PRAGMA enable_optimizer");
    ASSERT_EQ(sorted(on("t")), expected) << text;
    matches += expected.size();
  }
  EXPECT_GT(matches, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, PruningProperty, testing::Range(0, 45));

}  // namespace
}  // namespace bergy::test
