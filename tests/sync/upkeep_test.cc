// A table that is synced for long stays small and quick.
#include <sys/prctl.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>

#include "base/formatted.h"
#include "base/runtime/cache.h"
#include "base/time/clock.h"
#include "bergy/engine/retention.h"
#include "bergy/storage/caching.h"
#include "bergy/tools/maintain.h"
#include "sync/scripted_sources.h"

namespace bergy::test {
namespace {

int64_t scale_from(const char* variable, int64_t fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoll(text) : fallback;
}

std::string resident_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmRSS:") continue;
  status >> word;
  return word + " kB";
}

double cpu_ms() { return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// The best of several, past the cache of columns.
double scan_cpu_ms(const Table& table) {
  TableState state = state_of(table);
  state.io = uncached(state.io);
  double best = 1e9;
  for (int run = 0; run < 5; ++run) {
    const double began = cpu_ms();
    const auto reader = data::to_reader(table_of(state).scan().to_arrow());
    while (data::next_batch(*reader)) continue;
    best = std::min(best, cpu_ms() - began);
  }
  return best;
}

/// A first copy of a million rows, and then batches of changes to keys at random.
class SyncUpkeep : public testing::TestWithParam<std::string> {
 protected:
  std::optional<SourceBatch> next_batch() {
    if (batches_ > commits) return std::nullopt;
    const bool is_copy = batches_++ == 0;
    Pairs rows;
    for (int64_t i = 0; i < (is_copy ? kRows : kChangesInABatch); ++i) {
      const auto id = is_copy ? i : static_cast<int64_t>(random_() % kRows);
      values[id] = !is_copy && random_() % 20 == 0 ? kDeleted : static_cast<int64_t>(random_());
      rows.emplace_back(id, values[id]);
    }
    const auto kind = is_copy ? TableChange::Kind::kAppend : TableChange::Kind::kUpsert;
    return SourceBatch{.changes = {change_of("t", kind, rows, std::to_string(batches_))}};
  }

  static constexpr int64_t kRows = 1'000'000;
  static constexpr int64_t kChangesInABatch = 2000;
  /// Setting it also prints the figures of docs/sync.md.
  const int64_t commits = scale_from("BERGY_SYNC_COMMITS", 200);
  std::vector<int64_t> values = std::vector<int64_t>(kRows);

 private:
  std::mt19937 random_{7};
  int64_t batches_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Versions, SyncUpkeep, testing::Values("2", "3"));

TEST_P(SyncUpkeep, AMillionRowsKeepFewFilesAndSnapshots) {
  const bool prints = std::getenv("BERGY_SYNC_COMMITS") != nullptr;
  if (prints) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // As the program does.
  const TempDir folder;
  Catalog catalog = open_catalog({.warehouse = folder.path()});
  // The history goes by its count, since the commits come far faster than a clock would bring them.
  const int64_t kept = commits / 4;
  SyncOptions options{.once = true,
                      .properties = {{"format-version", GetParam()},
                                     {"history.expire.max-snapshot-age-ms", "1"},
                                     {"history.expire.min-snapshots-to-keep", std::to_string(kept)}}};
  int64_t last_commits = 0;
  double last_cpu_ms = cpu_ms();
  options.on_progress = [&](const SyncProgress& now) {
    if (now.commits == last_commits || now.commits % (commits / 10) != 1) return;
    const Table table = catalog.load_table("t");
    const TableHealth health = measure_health(state_of(table));
    EXPECT_LE(health.data_files, 16);
    EXPECT_LE(health.delete_files, health.data_files);
    EXPECT_LE(health.snapshots, (kept * 8 / 7) + 40);
    EXPECT_LE(std::stoll(table.current_snapshot()->summary.at("total-records")), kRows * 12 / 10);
    if (prints) {
      const double each_ms = (cpu_ms() - last_cpu_ms) / static_cast<double>(now.commits - last_commits);
      std::cout << formatted(
          "{} commits, {:.1f} ms of CPU each; {} files, {} snapshots, {}; a scan {:.1f} ms\n", now.commits,
          each_ms, health.data_files, health.snapshots, resident_memory(), scan_cpu_ms(table));
    }
    last_commits = now.commits;
    last_cpu_ms = cpu_ms();
  };
  BatchSource source([&] { return next_batch(); });
  EXPECT_EQ(sync(catalog, source, options).commits, commits + 1);

  Pairs expected;
  for (int64_t id = 0; id < kRows; ++id) {
    if (values[id] != kDeleted) expected.emplace_back(id, values[id]);
  }
  EXPECT_TRUE(pairs_in(catalog.load_table("t")) == expected);
  EXPECT_LT(folder.files().size(), 25 * (kept + 40)) << "expiry deletes the files";
  if (prints) {
    Table fresh = catalog.create_table("fresh", {.schema = catalog.load_table("t").schema()});
    fresh.append(stream_of(expected));
    std::cout << formatted("a scan of a fresh copy {:.1f} ms\n", scan_cpu_ms(fresh));
  }
  BatchSource next(std::vector<TableChange>{});
  sync(catalog, next, options);
  EXPECT_EQ(next.found->position, std::to_string(commits + 1));
}

TEST(SyncUpkeepRules, RunsOfOneCommitEachCompactEveryPartition) {
  SyncBench bench;
  Pairs expected;
  for (int64_t run = 0; run < 20; ++run) {
    const Pairs rows{{run, 0}, {run, 1}};
    expected.insert(expected.end(), rows.begin(), rows.end());
    TableChange change = change_of("t", TableChange::Kind::kAppend, rows, std::to_string(run));
    change.definition->partition_by = {PartitionTerm::parse("value")};
    BatchSource source({change});
    bench.run(source);
  }
  EXPECT_EQ(bench.rows("t"), expected);
  EXPECT_LE(measure_health(state_of(bench.catalog.load_table("t"))).data_files, 14) << "of 40";
  EXPECT_EQ(bench.warnings, "");
}

/// Batches of changes that were made long ago, and so have been waiting.
class SyncBacklog : public testing::Test {
 protected:
  void run(int64_t batches, TableChange::Kind kind, const std::function<Pairs(int64_t batch)>& rows_of) {
    int64_t given = 0;
    BatchSource source([&]() -> std::optional<SourceBatch> {
      if (given == batches) return std::nullopt;
      const int64_t batch = given++;
      return SourceBatch{.changes = {change_of("t", kind, rows_of(batch), std::to_string(batch))},
                         .source_time_ms = now_ms() + source_time_ahead_ms};
    });
    bench.run(source);
    EXPECT_EQ(bench.warnings, "");
  }
  void append(int64_t batches) {
    run(batches, TableChange::Kind::kAppend, [](int64_t batch) { return Pairs{{batch, 0}}; });
  }
  /// Of each snapshot, from the oldest.
  std::vector<int64_t> history_of(const std::string& total) const {
    std::vector<int64_t> totals;
    for (const Snapshot& snapshot : bench.catalog.load_table("t").snapshots())
      totals.push_back(std::stoll(snapshot.summary.at(total)));
    return totals;
  }

  SyncBench bench;
  int64_t source_time_ahead_ms = -60'000;
};

TEST_F(SyncBacklog, PutsMergingOffWithinABoundAndMakesUpForItBeforeTheEnd) {
  append(80);
  const std::vector<int64_t> files = history_of("total-data-files");
  EXPECT_EQ(std::ranges::max(files), 32);
  EXPECT_EQ(files.back(), 1);
  EXPECT_EQ(files.size(), 80 + 3);
  EXPECT_EQ(bench.rows("t").size(), 80);
}

TEST_F(SyncBacklog, BatchesOfNewChangesAreNoBacklog) {
  source_time_ahead_ms = 1000;
  append(20);
  EXPECT_EQ(std::ranges::max(history_of("total-data-files")), 8);
}

TEST_F(SyncBacklog, IsMadeUpForThoughNoCommitFollows) {
  bench.options.once = false;
  std::atomic<bool> has_compacted = false;
  bench.options.on_progress = [&](const SyncProgress& now) { has_compacted = now.upkeep_steps > 0; };
  const int64_t limit_ms = now_ms() + 60'000;
  bench.options.stop = [&] { return has_compacted || now_ms() > limit_ms; };
  append(20);
  EXPECT_EQ(history_of("total-data-files").back(), 1);
  EXPECT_EQ(bench.rows("t").size(), 20);
}

TEST_F(SyncBacklog, KeepsDeletedRowsAndTheirFilesWithinBounds) {
  constexpr int64_t kRows = 1'000'000;
  constexpr int64_t kInABatch = 25'000;
  constexpr int64_t kBatches = 30;
  cache::clear();
  Pairs expected;
  for (int64_t id = 0; id < kRows; ++id) expected.emplace_back(id, 0);
  run(1, TableChange::Kind::kAppend, [&](int64_t /*batch*/) { return expected; });
  run(kBatches, TableChange::Kind::kUpsert, [&](int64_t batch) {
    Pairs rows;
    for (int64_t i = batch * kInABatch; i < (batch + 1) * kInABatch; ++i) {
      const int64_t id = i * 7919 % kRows;
      rows.push_back(expected[id] = {id, batch + 1});
    }
    return rows;
  });
  EXPECT_TRUE(bench.rows("t") == expected);
  const std::vector<int64_t> rows = history_of("total-records");
  EXPECT_THAT(std::ranges::max(rows),
              testing::AllOf(testing::Ge(kRows * 3 / 2), testing::Le(kRows * 16 / 10)));
  EXPECT_EQ(rows.back(), kRows);
  // A large delete file is not written again at each commit, and no row is counted twice.
  EXPECT_THAT(std::ranges::max(history_of("total-delete-files")),
              testing::AllOf(testing::Ge(2), testing::Le(3)));
  const std::vector<int64_t> deleted = history_of("total-position-deletes");
  for (size_t i = 0; i < rows.size(); ++i) EXPECT_EQ(rows[i] - deleted[i], kRows) << i;
}

class SyncPolicies : public testing::Test {
 protected:
  void SetUp() override { bench.catalog = open_catalog({.warehouse = bench.folder.path()}); }
  void set(const std::string& name, const std::string& value) {
    bench.catalog.update_namespace_properties("default", {{"bergy.maintenance." + name, value}});
  }
  TableHealth after_commits(int64_t count) {
    std::vector<TableChange> changes;
    for (int64_t i = 0; i < count; ++i)
      changes.push_back(change_of("t", TableChange::Kind::kAppend, {{i, i}}, "p"));
    BatchSource source(changes);
    bench.run(source);
    EXPECT_EQ(bench.warnings, "");
    return measure_health(state_of(bench.catalog.load_table("t")));
  }
  std::pair<std::optional<int64_t>, int32_t> retention() const {
    const UpkeepRules found = upkeep_rules_of(*state_of(bench.catalog.load_table("t")).metadata,
                                              inherited_policies(bench.catalog, "t"));
    return {found.history_ms, found.snapshots};
  }

  SyncBench bench;
};

TEST_F(SyncPolicies, OneThatIsSetLaterOverrulesTheDefaultRetention) {
  after_commits(1);
  EXPECT_THAT(retention(), testing::Pair(3'600'000, 100));
  set("keep-history", "7d");
  EXPECT_THAT(retention(), testing::Pair(7 * 86'400'000, 100));
  set("keep-history", "none");
  set("keep-snapshots", "5");
  EXPECT_THAT(retention(), testing::Pair(3'600'000, 5));
}

TEST_F(SyncPolicies, ItsOwnUpkeepFollowsThem) {
  set("enabled", "false");
  set("keep-history", "0s");
  set("keep-snapshots", "5");
  TableHealth health = after_commits(40);
  EXPECT_EQ(std::pair(health.data_files, health.snapshots), std::pair(int64_t{40}, int64_t{40}));
  set("enabled", "true");
  set("keep-history", "1d");
  health = after_commits(1);
  EXPECT_EQ(std::pair(health.data_files, health.snapshots), std::pair(int64_t{1}, int64_t{42}));
  set("keep-history", "0s");
  EXPECT_EQ(after_commits(1).snapshots, 5);
}

TEST(SyncUpkeepRules, ATableThatExistedKeepsItsHistory) {
  SyncBench bench;
  std::vector<TableChange> changes;
  for (int64_t i = 0; i < 3; ++i)
    changes.push_back(change_of("t", TableChange::Kind::kUpsert, {{i, i}}, "p"));
  bench.catalog.create_table("t", *changes[0].definition);
  BatchSource source(changes);
  bench.run(source);
  const Properties properties = bench.catalog.load_table("t").properties();
  EXPECT_FALSE(properties.contains("bergy.default.keep-history"));
  EXPECT_EQ(properties.at("write.merge.mode"), "merge-on-read");
}

}  // namespace
}  // namespace bergy::test
