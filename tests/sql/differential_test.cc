// Random statements run on a bergy table and on a plain DuckDB table, which must then have the same rows.
// BERGY_SEEDS=N tries N seeds for each kind of table instead of one.

#include <duckdb.h>

#include <cstdlib>
#include <map>
#include <set>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/statement_generator.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

/// A DuckDB that knows nothing of bergy.
class PlainDatabase {
 public:
  PlainDatabase() {
    duckdb_open(nullptr, &database_);
    duckdb_connect(database_, &connection_);
  }
  PlainDatabase(const PlainDatabase&) = delete;
  PlainDatabase& operator=(const PlainDatabase&) = delete;
  ~PlainDatabase() {
    duckdb_disconnect(&connection_);
    duckdb_close(&database_);
  }

  Rows sorted(const std::string& sql) const {
    duckdb_result result;
    const bool failed = duckdb_query(connection_, sql.c_str(), &result) != DuckDBSuccess;
    const std::unique_ptr<duckdb_result, void (*)(duckdb_result*)> owner(&result, duckdb_destroy_result);
    if (failed)
      throw std::runtime_error(formatted("DuckDB failed {}: {}", sql, duckdb_result_error(&result)));
    Rows rows(duckdb_row_count(&result));
    for (idx_t row = 0; row < rows.size(); ++row) {
      for (idx_t column = 0; column < duckdb_column_count(&result); ++column) {
        char* text = duckdb_value_varchar(&result, column, row);
        rows[row].append(column == 0 ? "" : "|").append(text != nullptr ? text : "NULL");
        duckdb_free(text);
      }
    }
    std::ranges::sort(rows);
    return rows;
  }

 private:
  duckdb_database database_ = nullptr;
  duckdb_connection connection_ = nullptr;
};

/// The format version, and the mode of row changes.
using TableKind = std::tuple<int, std::string>;

class Differential : public SqlTest, public testing::WithParamInterface<TableKind> {
 protected:
  void play(unsigned seed) {
    constexpr int kSteps = 40;
    StatementGenerator generator(seed);
    const auto& [version, mode] = GetParam();
    snapshots_.clear();
    row_ids_.clear();
    script_ = formatted("-- seed {}\n", seed);
    apply({"DROP TABLE IF EXISTS t PURGE", "DROP TABLE IF EXISTS t"});
    apply(generator.create(version, mode));

    for (int step = 0; step < kSteps && !HasFailure(); ++step) {
      if (generator.chance(20)) {
        apply(generator.evolve());
      } else if (generator.chance(12)) {
        play_transaction(generator);
      } else {
        apply(generator.change_rows());
      }
      compare(generator);
      remember_snapshots();
      if (version == 3) check_row_ids();
      if (version == 2 && step == kSteps * 3 / 4) {
        apply({"ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')", ""});
      }
    }
    for (const auto& [id, expected] : snapshots_) {
      ASSERT_EQ(sorted("SELECT * FROM t VERSION AS OF " + id), expected) << script_ << id;
    }
  }

 private:
  void apply(const Step& step) {
    if (HasFailure()) return;
    script_ += step.bergy + ";\n";
    ASSERT_NO_THROW(run(step.bergy)) << script_;
    if (!step.plain.empty()) plain_.sorted(step.plain);
  }

  void play_transaction(StatementGenerator& generator) {
    const bool commits = generator.chance(70);
    const std::vector<std::string> files = warehouse.files();
    apply(both("BEGIN"));
    do {
      apply(generator.change_rows());
      compare(generator);
      if (commits) {
        remember_snapshots();
        forget_deleted_rows();
      }
    } while (generator.chance(70));
    apply(both(commits ? "COMMIT" : "ROLLBACK"));
    if (commits || HasFailure()) return;
    EXPECT_EQ(warehouse.files(), files) << script_;
  }

  void compare(StatementGenerator& generator) {
    if (HasFailure()) return;
    for (const std::string& query :
         {std::string("SELECT * FROM t"), "SELECT * FROM t WHERE " + generator.predicate(),
          std::string("SELECT count(*), min(id), max(id) FROM t")}) {
      Rows found;
      ASSERT_NO_THROW(found = sorted(query)) << script_ << query;
      ASSERT_EQ(found, plain_.sorted(query)) << script_ << query;
    }
  }

  /// A snapshot keeps the rows, and the columns, that the table had when it was made.
  void remember_snapshots() {
    if (HasFailure()) return;
    for (const std::string& id : rows("SELECT snapshot_id FROM t.snapshots")) {
      if (!snapshots_.contains(id)) snapshots_[id] = plain_.sorted("SELECT * FROM t");
    }
  }

  void forget_deleted_rows() {
    const Rows ids = plain_.sorted("SELECT id FROM t");
    std::erase_if(row_ids_, [&](const auto& entry) { return !std::ranges::binary_search(ids, entry.first); });
  }

  /// A row keeps its `_row_id` for as long as it lives, and shares it with no other.
  void check_row_ids() {
    if (HasFailure()) return;
    forget_deleted_rows();
    std::set<std::string> taken;
    const SqlResult result = run("SELECT id, _row_id FROM t");
    for (const sql::Row& row : result.cells) {
      const std::string row_id = row[1].value_or("NULL");
      ASSERT_TRUE(row[1] && taken.insert(row_id).second) << script_ << "row id " << row_id;
      ASSERT_EQ(row_ids_.emplace(row[0].value_or(""), row_id).first->second, row_id) << script_;
    }
  }

  PlainDatabase plain_;
  /// All that was run, to repeat a failure with.
  std::string script_;
  std::map<std::string, Rows> snapshots_;
  std::map<std::string, std::string> row_ids_;
};

TEST_P(Differential, EverySnapshotHasTheRowsOfAPlainTable) {
  const char* setting = std::getenv("BERGY_SEEDS");
  const int64_t seeds = parse_integer(setting != nullptr ? setting : "").value_or(1);
  const auto& [version, mode] = GetParam();
  const int kind = (2 * (version - 2)) + (mode == "merge-on-read" ? 1 : 0);
  for (int i = 0; i < seeds && !HasFailure(); ++i) {
    play(static_cast<unsigned>((4 * i) + kind));
  }
}

std::string name_of(const testing::TestParamInfo<TableKind>& instance) {
  const auto& [version, mode] = instance.param;
  return formatted("Version{}{}", version, mode == "merge-on-read" ? "MergeOnRead" : "CopyOnWrite");
}

INSTANTIATE_TEST_SUITE_P(Tables, Differential,
                         testing::Combine(testing::Values(2, 3),
                                          testing::Values("copy-on-write", "merge-on-read")),
                         name_of);

}  // namespace
}  // namespace bergy::test
