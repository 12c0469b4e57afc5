// A table that is synced for long stays small and quick.
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "base/formatted.h"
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

/// The best of several.
double scan_ms(const Table& table) {
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < 7; ++run) {
    const auto began = std::chrono::steady_clock::now();
    const auto reader = data::to_reader(table.scan().to_arrow());
    while (data::next_batch(*reader)) continue;
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - began);
  }
  return best.count();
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
  const TempDir folder;
  Catalog catalog = open_catalog({.warehouse = folder.path()});
  // The history goes by its count, since the commits come far faster than a clock would bring them.
  const int64_t kept = commits / 4;
  SyncOptions options{.once = true,
                      .properties = {{"format-version", GetParam()},
                                     {"history.expire.max-snapshot-age-ms", "1"},
                                     {"history.expire.min-snapshots-to-keep", std::to_string(kept)}}};
  SyncProgress last;
  options.on_progress = [&](const SyncProgress& now) {
    if (now.commits == last.commits || now.commits % (commits / 10) != 1) return;
    const Table table = catalog.load_table("t");
    const TableHealth health = measure_health(state_of(table));
    EXPECT_LE(health.data_files, 16);
    EXPECT_LE(health.delete_files, health.data_files);
    EXPECT_LE(health.snapshots, (kept * 8 / 7) + 40);
    EXPECT_LE(std::stoll(table.current_snapshot()->summary.at("total-records")), kRows * 12 / 10);
    const auto each = [&](int64_t ms) {
      return static_cast<double>(ms) / static_cast<double>(now.commits - last.commits);
    };
    if (prints) {
      std::cout << formatted(
          "{} commits: {:.1f} ms each, {:.1f} ms of upkeep; {} files, {} snapshots; {}; scan {:.1f} ms\n",
          now.commits, each(now.commit_ms - last.commit_ms), each(now.upkeep_ms - last.upkeep_ms),
          health.data_files, health.snapshots, resident_memory(), scan_ms(table));
    }
    last = now;
  };
  BatchSource source([&] { return next_batch(); });
  EXPECT_EQ(sync(catalog, source, options).commits, commits + 1);

  Pairs expected;
  for (int64_t id = 0; id < kRows; ++id) {
    if (values[id] != kDeleted) expected.emplace_back(id, values[id]);
  }
  EXPECT_TRUE(pairs_in(catalog.load_table("t")) == expected);
  EXPECT_LT(folder.files().size(), 25 * (kept + 40)) << "expiry deletes the files";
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

TEST(SyncUpkeepRules, ATableThatExistedKeepsItsHistory) {
  SyncBench bench;
  std::vector<TableChange> changes;
  for (int64_t i = 0; i < 3; ++i)
    changes.push_back(change_of("t", TableChange::Kind::kUpsert, {{i, i}}, "p"));
  bench.catalog.create_table("t", *changes[0].definition);
  BatchSource source(changes);
  bench.run(source);
  const Properties properties = bench.catalog.load_table("t").properties();
  EXPECT_FALSE(properties.contains("history.expire.max-snapshot-age-ms"));
  EXPECT_EQ(properties.at("write.merge.mode"), "merge-on-read");
}

}  // namespace
}  // namespace bergy::test
