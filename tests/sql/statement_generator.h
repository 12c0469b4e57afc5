#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::test {

/// One change, as bergy and as plain DuckDB are told it.
struct Step {
  std::string bergy;
  /// Empty if the rows stay as they are.
  std::string plain;
};

inline Step both(const std::string& sql) { return {sql, sql}; }

/// Makes random statements for the table `t`. Its first columns are `id`, which is unique, `p` and `ts`.
class StatementGenerator {
 public:
  explicit StatementGenerator(unsigned seed) : random_(seed) {}

  Step create(int version, const std::string& mode) {
    std::vector<std::string> definitions;
    definitions.reserve(columns_.size());
    for (const Column& column : columns_) definitions.push_back(column.name + " " + column.type);
    const std::string sql = formatted("CREATE TABLE t ({})", join(definitions, ", "));
    if (chance(70)) partition_terms_.insert("p");
    return {formatted("{0} {1} TBLPROPERTIES ('format-version' = '{2}', 'write.delete.mode' = '{3}', "
                      "'write.update.mode' = '{3}', 'write.merge.mode' = '{3}', "
                      "'commit.manifest.min-count-to-merge' = '4')",
                      sql, partition_terms_.empty() ? "" : "PARTITIONED BY (p)", version, mode),
            sql};
  }

  Step change_rows() {
    const size_t roll = below(100);
    if (roll < 30) return both("INSERT INTO t VALUES " + rows(new_ids(1 + below(12)), columns_));
    if (roll < 50) return both("DELETE FROM t WHERE " + predicate());
    if (roll < 68) return update();
    if (roll < 88) return merge();
    if (roll < 98) return overwrite();
    return both("TRUNCATE TABLE t");
  }

  Step evolve() {
    const size_t roll = below(100);
    if (roll < 45) return evolve_schema();
    if (roll < 75) return evolve_partitioning();
    if (roll < 83) return {"ALTER TABLE t WRITE ORDERED BY " + one_of({"id DESC", "p NULLS LAST, ts"}), ""};
    const std::string property =
        one_of({"'write.format.default' = 'orc'", "'write.format.default' = 'avro'",
                "'write.format.default' = 'parquet'", "'write.metadata.metrics.default' = 'none'",
                "'write.delete.mode' = 'merge-on-read'", "'write.update.mode' = 'copy-on-write'"});
    return {formatted("ALTER TABLE t SET TBLPROPERTIES ({})", property), ""};
  }

  std::string predicate(const std::string& prefix = "", int depth = 0) {
    if (depth < 2 && chance(35)) {
      std::string text = chance(30) ? "NOT (" : "(";
      text += predicate(prefix, depth + 1);
      text += one_of({" AND ", " OR "});
      return text + predicate(prefix, depth + 1) + ")";
    }
    const Column& column = columns_[below(columns_.size())];
    const std::string name = prefix + column.name;
    if (column.name == "id" && chance(50)) return formatted("{} % 3 = {}", name, below(3));
    if (column.type == "STRING" && chance(25)) return name + one_of({" LIKE 'a%'", " NOT LIKE 'ab%'"});
    if (chance(15)) return name + one_of({" IS NULL", " IS NOT NULL"});
    const std::string first = column.name == "id" ? std::to_string(below(next_id_ + 1)) : value(column);
    const std::string test = one_of({"=", "=", "<>", "<", "<=", ">", ">=", "IN", "NOT IN"});
    if (test.ends_with("IN")) return formatted("{} {} ({}, {})", name, test, first, value(column));
    return formatted("{} {} {}", name, test, first);
  }

  bool chance(size_t percent) { return below(100) < percent; }

 private:
  struct Column {
    std::string name;
    std::string type;
  };

  static constexpr size_t kFixedColumns = 3;

  /// Few values of each type, so that predicates hit, and the awkward ones among them.
  static const std::vector<std::string>& values_of(const std::string& type) {
    static const std::map<std::string, std::vector<std::string>> values{
        {"INT", {"-11", "-1", "0", "1", "7", "10", "2147483647"}},
        {"BIGINT", {"-11", "0", "1", "7", "10", "5000000000"}},
        {"STRING",
         {"''", "'a'", "'ab'", "'b'", "'null'", "'é/😀'", "'aaaaaaaaaaaaaaaaab'", "'aaaaaaaaaaaaaaaaac'"}},
        {"DOUBLE", {"'-0.0'", "'0.0'", "1.5", "-2.25", "'NaN'", "'Infinity'"}},
        {"DECIMAL(5,2)", {"-1.28", "-0.01", "0", "19.90", "999.99"}},
        {"DECIMAL(20,2)", {"-1.28", "0", "19.90", "123456789012345678.90"}},
        {"TIMESTAMP",
         {"'1969-12-31 23:00:00.000001'", "'1970-01-01'", "'2026-03-02 14:05:00'", "'2026-03-02 23:30:00'"}},
        {"BOOLEAN", {"true", "false"}},
    };
    return values.at(type);
  }

  static std::string names(const std::vector<Column>& columns, const std::string& prefix = "") {
    std::vector<std::string> list;
    list.reserve(columns.size());
    for (const Column& column : columns) list.push_back(prefix + column.name);
    return join(list, ", ");
  }

  size_t below(size_t limit) { return random_() % limit; }
  std::string one_of(const std::vector<std::string>& texts) { return texts[below(texts.size())]; }
  const Column& changeable_column() { return columns_[1 + below(columns_.size() - 1)]; }

  std::string value(const Column& column) {
    return formatted("CAST({} AS {})", chance(12) ? "NULL" : one_of(values_of(column.type)), column.type);
  }

  std::set<size_t> new_ids(size_t count) {
    std::set<size_t> ids;
    while (ids.size() < count) ids.insert(next_id_++);
    return ids;
  }

  std::string rows(const std::set<size_t>& ids, const std::vector<Column>& columns) {
    std::vector<std::string> tuples;
    for (const size_t id : ids) {
      std::string tuple = formatted("({}::BIGINT", id);
      for (size_t i = 1; i < columns.size(); ++i) tuple += ", " + value(columns[i]);
      tuples.push_back(tuple + ")");
    }
    return join(tuples, ", ");
  }

  std::string assignment() {
    const Column& column = changeable_column();
    return column.name + " = " + value(column);
  }

  Step update() {
    const std::string change = chance(20) ? "p = left(p || 'b', 2), ts = ts + INTERVAL 1 HOUR" : assignment();
    return both(formatted("UPDATE t SET {} WHERE {}", change, chance(10) ? "true" : predicate()));
  }

  Step merge() {
    std::set<size_t> ids = new_ids(1 + below(3));
    for (int i = 0; i < 8; ++i) ids.insert(next_id_ - 1 - below(std::min<size_t>(next_id_, 40)));
    std::string sql = formatted("MERGE INTO t USING (VALUES {}) s({}) ON t.id = s.id", rows(ids, columns_),
                                names(columns_));
    if (chance(40)) sql += formatted(" WHEN MATCHED AND {} THEN DELETE", predicate(one_of({"t.", "s."})));
    const std::string& name = changeable_column().name;
    sql += chance(50) ? " WHEN MATCHED THEN UPDATE SET *"
                      : formatted(" WHEN MATCHED AND {1} THEN UPDATE SET {0} = s.{0}", name, predicate("t."));
    if (chance(70)) sql += formatted(" WHEN NOT MATCHED THEN INSERT VALUES ({})", names(columns_, "s."));
    if (chance(25)) {
      const std::string action = chance(50) ? "DELETE" : "UPDATE SET " + assignment();
      sql += formatted(" WHEN NOT MATCHED BY SOURCE AND {} THEN {}", predicate("t."), action);
    }
    return both(sql);
  }

  Step overwrite() {
    const std::set<size_t> ids = new_ids(1 + below(6));
    if (partition_terms_.contains("p") && chance(50)) {
      std::vector<Column> others = columns_;
      others.erase(others.begin() + 1);
      const std::string values = rows(ids, others);
      const std::string p = one_of(values_of("STRING"));
      return {formatted("INSERT OVERWRITE t PARTITION (p = {}) VALUES {}", p, values),
              formatted("DELETE FROM t WHERE p = {0}; INSERT INTO t (p, {1}) SELECT {0}, * FROM (VALUES {2})",
                        p, names(others), values)};
    }
    const std::string values = rows(ids, columns_);
    const bool is_dynamic = partition_terms_ == std::set<std::string>{"p"} && chance(80);
    const std::string replaced =
        is_dynamic
            ? formatted("EXISTS (FROM (VALUES {}) s(id, p) WHERE s.p IS NOT DISTINCT FROM t.p)", values)
            : "true";
    return {formatted("SET spark.sql.sources.partitionOverwriteMode = {}; INSERT OVERWRITE t VALUES {}; "
                      "SET spark.sql.sources.partitionOverwriteMode = static",
                      is_dynamic ? "dynamic" : "static", values),
            formatted("DELETE FROM t WHERE {}; INSERT INTO t VALUES {}", replaced, values)};
  }

  /// Names come back, so that a column is often not the one that once had its name.
  std::string free_name() {
    while (true) {
      std::string name(1, static_cast<char>('a' + below(8)));
      if (std::ranges::find(columns_, name, &Column::name) == columns_.end()) return name;
    }
  }

  Step evolve_schema() {
    if (columns_.size() == kFixedColumns || (columns_.size() < 8 && chance(35))) {
      columns_.push_back({free_name(), one_of({"INT", "STRING", "DOUBLE", "DECIMAL(5,2)", "BOOLEAN"})});
      return both(formatted("ALTER TABLE t ADD COLUMN {} {}", columns_.back().name, columns_.back().type));
    }
    const auto column =
        columns_.begin() + static_cast<int>(kFixedColumns + below(columns_.size() - kFixedColumns));
    const std::string name = column->name;
    if ((column->type == "INT" || column->type == "DECIMAL(5,2)") && chance(50)) {
      column->type = column->type == "INT" ? "BIGINT" : "DECIMAL(20,2)";
      return both(formatted("ALTER TABLE t ALTER COLUMN {} TYPE {}", name, column->type));
    }
    if (chance(50)) {
      column->name = free_name();
      return both(formatted("ALTER TABLE t RENAME COLUMN {} TO {}", name, column->name));
    }
    columns_.erase(column);
    return both("ALTER TABLE t DROP COLUMN " + name);
  }

  Step evolve_partitioning() {
    const std::string term =
        one_of({"p", "p", "bucket(2, id)", "truncate(20, id)", "day(ts)", "truncate(1, p)"});
    const bool drops = partition_terms_.erase(term) > 0;
    if (!drops) partition_terms_.insert(term);
    return {formatted("ALTER TABLE t {} PARTITION FIELD {}", drops ? "DROP" : "ADD", term), ""};
  }

  std::mt19937 random_;
  std::vector<Column> columns_{{"id", "BIGINT"}, {"p", "STRING"}, {"ts", "TIMESTAMP"},
                               {"a", "INT"},     {"b", "DOUBLE"}, {"c", "DECIMAL(5,2)"}};
  std::set<std::string> partition_terms_;
  size_t next_id_ = 0;
};

}  // namespace bergy::test
