// What each kind of change does to its table, and how the loop paces and ends.
#include <future>

#include "bergy/engine/upserts.h"
#include "bergy/maintenance.h"
#include "support/errors.h"
#include "support/json_batches.h"
#include "sync/scripted_sources.h"

namespace bergy::test {
namespace {

using namespace std::chrono_literals;
using Kind = TableChange::Kind;

class SyncChanges : public testing::Test, protected SyncBench {
 protected:
  /// Gives the position that the source was told.
  std::optional<std::string> apply(std::vector<TableChange> changes) {
    BatchSource source(std::move(changes));
    run(source);
    return source.found ? source.found->position : std::nullopt;
  }

  static TableChange partial(Kind kind, const Pairs& rows, std::string position) {
    TableChange change = change_of("t", kind, rows, std::move(position));
    change.is_partial = true;
    return change;
  }

  Table table() const { return catalog.load_table("t"); }
};

TEST_F(SyncChanges, UpsertsLeavePositionDeletesOrVectors) {
  for (const char* version : {"2", "3"}) {
    options.properties = {{"format-version", version}};
    apply({change_of("t", Kind::kAppend, {{1, 1}, {2, 2}, {3, 3}}, "a"),
           change_of("t", Kind::kUpsert, {{1, 5}, {2, kDeleted}, {1, 6}, {4, 4}}, "b")});
    EXPECT_EQ(rows("t"), (Pairs{{1, 6}, {3, 3}, {4, 4}}));
    const std::vector<ScanTask> tasks = table().scan().plan_files();
    ASSERT_EQ(tasks.at(0).deletes.size(), 1);
    EXPECT_EQ(tasks[0].deletes[0]->content, FileContent::kPositionDeletes);
    EXPECT_EQ(tasks[0].deletes[0]->is_deletion_vector(), version[0] == '3');
    catalog.purge_table("t");
  }
}

TEST_F(SyncChanges, RowsAreReplacedInOneSnapshot) {
  apply({change_of("t", Kind::kAppend, {{1, 1}, {2, 2}}, "a"), change_of("t", Kind::kUpsert, {{1, 5}}, "b"),
         change_of("t", Kind::kReplace, {{7, 7}}, "c")});
  EXPECT_EQ(rows("t"), (Pairs{{7, 7}}));
  EXPECT_EQ(apply({change_of("t", Kind::kReplace, {}, "d")}), "c");
  EXPECT_EQ(rows("t"), Pairs());
  EXPECT_EQ(table().snapshots().size(), 4);
}

TEST_F(SyncChanges, ColumnsChangeWithTheRowsAndUnchangedValuesAreKept) {
  TableChange change = change_of("t", Kind::kUpsert, {}, "b");
  change.alter = [](UpdateSchema& schema) { schema.add_column("note", types::string()); };
  change.rows = [](const Schema& schema) {
    EXPECT_EQ(schema.find("note")->id, 3);
    return data::to_batch_stream(
        json_batch({arrow::field("id", arrow::int64()), arrow::field("value", arrow::int64()),
                    arrow::field("note", arrow::utf8()), arrow::field("__operation", arrow::utf8()),
                    arrow::field(std::string(kGapsColumn), arrow::list(arrow::int32()))},
                   R"([1, null, "new", "u", [-2]])"));
  };
  apply({change_of("t", Kind::kAppend, {{1, 10}}, "a"), change});
  EXPECT_EQ(rows("t"), (Pairs{{1, 10}}));
  EXPECT_THAT(texts_in(table(), "note"), testing::ElementsAre("new"));
}

TEST_F(SyncChanges, NothingNewMakesNoSnapshot) {
  apply({change_of("t", Kind::kAppend, {{1, 1}}, "a"), change_of("t", Kind::kUpsert, {}, "a")});
  EXPECT_EQ(apply({}), "a");
  EXPECT_EQ(table().snapshots().size(), 1);
}

TEST_F(SyncChanges, AFirstCopyIsResumedAndSeenOnlyWhenItIsWhole) {
  apply({partial(Kind::kAppend, {{1, 1}, {2, 2}}, "part 1")});
  EXPECT_EQ(table().current_snapshot(), std::nullopt);
  std::vector<TableChange> parts{partial(Kind::kUpsert, {{1, 5}, {3, 3}}, "part 2")};
  EXPECT_EQ(apply(parts), "part 1");
  Maintenance(table()).expire_snapshots({.older_than_ms = INT64_MAX});
  EXPECT_EQ(rows("t"), Pairs());
  EXPECT_EQ(apply({change_of("t", Kind::kAppend, {}, "part 2")}), "part 2");
  EXPECT_EQ(rows("t"), (Pairs{{1, 5}, {2, 2}, {3, 3}}));
  EXPECT_EQ(table().refs().size(), 1);
  EXPECT_EQ(table().refs().at("main").max_snapshot_age_ms, std::nullopt);
  EXPECT_EQ(apply({}), "part 2");
}

TEST_F(SyncChanges, ReadersKeepTheOldRowsDuringASecondCopy) {
  std::vector<TableChange> changes;
  Pairs old_rows;
  for (int i = 0; i < 5; ++i)
    changes.push_back(change_of("t", Kind::kAppend, {old_rows.emplace_back(i, i)}, "old"));
  apply(changes);
  apply({partial(Kind::kReplace, {{20, 20}}, "part 1"), partial(Kind::kAppend, {{21, 21}}, "part 2")});
  EXPECT_EQ(Maintenance(table()).rewrite_data_files().rewritten_files, 5);
  Maintenance(table()).expire_snapshots({.older_than_ms = INT64_MAX});
  EXPECT_EQ(rows("t"), old_rows);
  apply({change_of("t", Kind::kUpsert, {{22, 22}}, "live")});
  EXPECT_EQ(rows("t"), (Pairs{{20, 20}, {21, 21}, {22, 22}}));
}

TEST_F(SyncChanges, ACopyIsNotPublishedOverAnotherWritersCommit) {
  apply({partial(Kind::kAppend, {{1, 1}}, "part 1")});
  table().append(stream_of({{9, 9}}));
  EXPECT_ERROR(apply({change_of("t", Kind::kAppend, {{2, 2}}, "live")}), InvalidInputError,
               "drop the table's branch bergy_sync_default");
  EXPECT_EQ(rows("t"), (Pairs{{9, 9}}));
  table().manage_snapshots().remove_branch("bergy_sync_default").commit();
  EXPECT_EQ(
      apply({partial(Kind::kAppend, {{1, 1}}, "part 1"), change_of("t", Kind::kAppend, {{2, 2}}, "live")}),
      std::nullopt);
  EXPECT_EQ(rows("t"), (Pairs{{1, 1}, {2, 2}, {9, 9}}));
}

TEST_F(SyncChanges, NorOverOneThatLandsDuringThePublication) {
  apply({change_of("t", Kind::kAppend, {{1, 1}}, "old"), partial(Kind::kReplace, {{2, 2}}, "part 1")});
  int swaps = 0;
  metastore->on_swap = [&] {
    if (++swaps == 2) table().append(stream_of({{9, 9}}));  // The first takes the table over.
    return FaultyMetastore::Fault::kNone;
  };
  EXPECT_ERROR(apply({change_of("t", Kind::kAppend, {{3, 3}}, "live")}), InvalidInputError,
               "cannot be published");
  EXPECT_EQ(rows("t"), (Pairs{{1, 1}, {9, 9}}));
}

TEST_F(SyncChanges, ASourceThatBreaksItsContractIsRefused) {
  EXPECT_ERROR(apply({change_of("other", Kind::kAppend, {{1, 1}}, "a")}), InvalidInputError,
               "before it had asked for that table's position");
  const TableChange change = change_of("t", Kind::kAppend, {{1, 1}}, "a");
  BatchSource twice([&] { return SourceBatch{.changes = {change, change}}; });
  EXPECT_ERROR(run(twice), InvalidInputError, "is not the only one in its batch");
  EXPECT_THAT(catalog.list_tables("default"), testing::IsEmpty());
}

TEST_F(SyncChanges, OneBatchIsReadAheadOfASlowCommitAndTheSourceIsKeptAlive) {
  ChangeLog log(8);
  LogSource source(log);
  std::atomic<int> reads = 0;
  std::atomic<int> pings = 0;
  source.on_point = [&](std::string_view point) {
    reads += point == "read" ? 1 : 0;
    pings += point == "keep_alive" ? 1 : 0;
  };
  metastore->on_swap = [&] {
    if (log.confirmed == 0) {
      await_that([&] { return pings > 0; });
      EXPECT_EQ(reads, 2);
    }
    return FaultyMetastore::Fault::kNone;
  };
  run(source);
  expect_whole(log);
}

TEST_F(SyncChanges, ItReconnectsUntilItIsStoppedInTheMiddleOfARead) {
  ChangeLog log(4);
  LogSource source(log);
  int starts = 0;
  source.on_point = [&](std::string_view point) {
    if (point == "start" && ++starts < 3) throw SourceUnavailableError("no answer");
  };
  std::vector<bool> was_connected;
  options = {.commit_every = 1h,
             .stop = [&] { return log.confirmed == 4; },
             .on_progress = [&](const SyncProgress& now) { was_connected.push_back(now.is_connected); }};
  const SyncProgress progress = run(source);
  EXPECT_EQ(progress.restarts, 2);
  EXPECT_THAT(was_connected, testing::ElementsAre(false, false, true, true, true));
  expect_whole(log);
}

TEST_F(SyncChanges, AFailedCommitEndsALongRead) {
  ChangeLog log(2);
  LogSource source(log);
  source.on_point = [&](std::string_view point) {
    if (point == "rows") throw InvalidInputError("the test's failure");
  };
  options = {.commit_every = 1h};
  EXPECT_ERROR(run(source), InvalidInputError, "cannot sync default.accounts: the test's failure");
  EXPECT_EQ(log.confirmed, 0);
}

}  // namespace
}  // namespace bergy::test
