// A sync beside a second process of its own, and beside other writers.
#include <future>

#include "bergy/maintenance.h"
#include "support/errors.h"
#include "sync/scripted_sources.h"

namespace bergy::test {
namespace {

using namespace std::chrono_literals;

TEST(SyncFencing, TheOlderProcessCommitsNothingOnceANewerHasStarted) {
  // The newer one comes while the older stages its rows, or in the very moment of its swap.
  for (const bool is_at_swap : {false, true}) {
    for (const size_t batches_before : {0, 1}) {
      SCOPED_TRACE(testing::Message() << is_at_swap << batches_before);
      SyncBench bench;
      ChangeLog log(8);
      bool has_come = false;
      std::string left_by_newer;
      const auto let_newer_come = [&] {
        if (log.confirmed != 2 * batches_before || std::exchange(has_come, true)) return;
        // Where there are tables, it only takes them over, so that no position stops the older one.
        ChangeLog seen(8);
        seen.written = 2;
        LogSource newer(seen);
        sync(bench.catalog, newer, bench.options);
        left_by_newer = bench.catalog.load_table("journal").metadata_location();
      };
      LogSource older(log);
      older.on_point = [&](std::string_view point) {
        if (!is_at_swap && point == "rows") let_newer_come();
      };
      bench.metastore->on_swap = [&] {
        if (is_at_swap) let_newer_come();
        return FaultyMetastore::Fault::kNone;
      };
      EXPECT_ERROR(bench.run(older), SupersededError, "has taken over the sync 'default' of default.");
      EXPECT_EQ(bench.catalog.load_table("journal").metadata_location(), left_by_newer);
      EXPECT_EQ(log.confirmed, 2 * batches_before);
      LogSource last(log);
      bench.run(last);
      bench.expect_whole(log);
    }
  }
}

TEST(SyncFencing, AQuietProcessStopsToo) {
  SyncBench bench;
  ChangeLog log(8);
  log.written = 4;
  LogSource older(log);
  std::future<SyncProgress> running =
      std::async(std::launch::async, [&] { return sync(bench.catalog, older, {.commit_every = 10ms}); });
  await_that([&] { return log.confirmed == 4; });
  LogSource newer(log);
  EXPECT_EQ(bench.run(newer).commits, 0);
  EXPECT_THROW(running.get(), SupersededError);
  EXPECT_EQ(bench.catalog.load_table("journal").snapshots().size(), 2);
}

TEST(SyncFencing, AProcessWhoseClockWasAheadBlocksNoLaterOne) {
  SyncBench bench;
  BatchSource first({change_of("t", TableChange::Kind::kAppend, {{1, 1}}, "1")});
  bench.run(first);
  bench.catalog.load_table("t")
      .transaction()
      .set_properties({{"bergy.sync.default.process", "99999999999999999-x"}})
      .commit();
  BatchSource second({change_of("t", TableChange::Kind::kAppend, {{2, 2}}, "2")});
  bench.run(second);
  EXPECT_EQ(bench.rows("t"), (Pairs{{1, 1}, {2, 2}}));
}

TEST(SyncFencing, EachNameHasItsOwnPosition) {
  SyncBench bench;
  for (const std::string name : {"east", "west", "east"}) {
    bench.options.name = name;
    BatchSource source({change_of("t", TableChange::Kind::kAppend, {{1, 1}}, name)});
    bench.run(source);
    const bool is_second_run = bench.rows("t").size() == 3;
    EXPECT_EQ(source.found ? source.found->position : std::nullopt,
              is_second_run ? std::optional(name) : std::nullopt);
  }
}

TEST(SyncBesideOthers, ABatchIsMadeAgainAfterEachKindOfConflict) {
  SyncBench bench;
  ChangeLog log(16);
  int swaps = 0;
  int intrusions = 0;
  bool is_intruding = false;
  Pairs added;
  bench.metastore->on_swap = [&] {
    if (is_intruding || log.confirmed == 0 || ++swaps % 2 == 0) return FaultyMetastore::Fault::kNone;
    is_intruding = true;
    Table accounts = bench.catalog.load_table("accounts");
    if (++intrusions % 2 == 0) {
      Maintenance(accounts).rewrite_data_files({.options = {{"rewrite-all", "true"}}});
      Maintenance(accounts).expire_snapshots({.older_than_ms = INT64_MAX});
    } else {
      // The file's bounds take in the sync's keys.
      const Pairs rows{{-intrusions, 0}, {100 + intrusions, 0}};
      accounts.append(stream_of(rows));
      added.insert(added.end(), rows.begin(), rows.end());
    }
    is_intruding = false;
    return FaultyMetastore::Fault::kNone;
  };
  LogSource source(log);
  int stagings = 0;
  source.on_point = [&](std::string_view point) {
    if (point == "rows") ++stagings;
  };
  EXPECT_EQ(bench.run(source).restarts, 0) << bench.warnings;
  EXPECT_GT(stagings, 24) << "16 without conflicts";
  Pairs expected = log.rows_after("accounts", 16);
  expected.insert(expected.end(), added.begin(), added.end());
  std::ranges::sort(expected);
  EXPECT_EQ(bench.rows("accounts"), expected);
  EXPECT_EQ(bench.rows("journal"), log.rows_after("journal", 16));
}

TEST(SyncBesideOthers, ARollbackSendsTheSourceBackToTheTablesPosition) {
  SyncBench bench;
  ChangeLog log(8);
  LogSource source(log);
  bool has_rolled_back = false;
  source.on_point = [&](std::string_view point) {
    if (point != "confirmed" || log.confirmed != 4 || std::exchange(has_rolled_back, true)) return;
    Table journal = bench.catalog.load_table("journal");
    journal.manage_snapshots().rollback_to_snapshot(journal.snapshots().front().snapshot_id).commit();
    log.confirmed = 0;  // This source still has its whole log.
  };
  EXPECT_EQ(bench.run(source).restarts, 1);
  EXPECT_THAT(bench.warnings, testing::HasSubstr("the position of default.journal is no longer"));
  bench.expect_whole(log);
}

}  // namespace
}  // namespace bergy::test
