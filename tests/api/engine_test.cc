// The API for engines, used through its public headers alone.

#include <arrow/api.h>
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>

#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/bergy.h"
#include "bergy/engine/reading.h"
#include "bergy/engine/row_deltas.h"
#include "bergy/engine/scans.h"
#include "bergy/engine/task_codec.h"
#include "bergy/engine/transactions.h"
#include "bergy/engine/writing.h"
#include "bergy/spec/value_text.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class EngineApi : public testing::TestWithParam<const char*> {
 protected:
  /// Rows whose `part` is the id's thousand, and whose `n` is `n`.
  BatchStream rows(int64_t first, int64_t end, int64_t n = 0) const {
    std::vector<std::vector<Value>> values;
    for (int64_t id = first; id < end; ++id) values.push_back({id, id / 1000, n});
    return data::to_batch_stream(data::batch_of(table_.schema(), values));
  }

  static std::vector<std::string> lines(BatchStream stream, size_t columns = 1) {
    const data::CanonicalRows read = data::to_canonical(std::move(stream));
    std::vector<std::string> all;
    while (const data::BatchPtr batch = data::next_batch(*read.batches)) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        std::string& line = all.emplace_back();
        for (size_t i = 0; i < columns; ++i) {
          const Type& type = read.schema.fields[i].type;
          line += (i > 0 ? " " : "") +
                  to_text(data::value_at(*batch->column(static_cast<int>(i)), row, type), type);
        }
      }
    }
    return all;
  }

  Filter filter(const std::string& text) const { return bind_filter(text, table_.schema()); }
  std::vector<std::string> ids() const { return lines(catalog_.load_table("t").scan().to_arrow()); }
  ReadSet all_rows() const { return {table_.current_snapshot()->snapshot_id}; }

  test::TempDir dir_;
  Catalog catalog_ = open_catalog({.warehouse = dir_.path()});
  Table table_ =
      catalog_.create_table("t", {.schema = {{{.name = "id", .type = types::int64(), .required = true},
                                              {.name = "part", .type = types::int64()},
                                              {.name = "n", .type = types::int64()}}},
                                  .partition_by = {{"part"}},
                                  .properties = {{"format-version", GetParam()},
                                                 {"write.delete.mode", "merge-on-read"},
                                                 {"write.parquet.row-group-limit", "100"}}});
};

TEST_P(EngineApi, AResidualKeepsOnlyWhatTheFileLeavesOpen) {
  table_.append(rows(0, 10));
  const DataFile file = table_.scan({.filter = "id >= 0"}).plan_files().at(0).file;
  const auto residual = [&](const std::string& text) {
    return residual_filter(filter(text), file, *state_of(table_).metadata);
  };
  EXPECT_EQ(residual("part = 0 AND id > 4"), filter("id > 4"));
  EXPECT_EQ(residual("part = 1 OR id > 4 OR id > 50"), filter("id > 4"));
  EXPECT_TRUE(residual("id < 10 OR n = 7").is_always());
  EXPECT_TRUE(residual("part <> 0 AND id > 4").is_never());
}

TEST_P(EngineApi, PartsThatWentToAWorkerGiveEachLiveRowOnce) {
  table_.append(rows(0, 3000));
  table_.delete_rows("id IN (5, 1500, 2999)");
  table_.upsert(rows(1700, 1710, 1), {.keys = {"id", "part"}, .equality_deletes = true});
  const std::string wanted = "part > 0 AND id NOT IN (1001, 2002)";
  const TableState table = state_of(table_);
  const auto context = std::make_shared<ScanContext>(table);

  std::vector<std::string> read;
  std::vector<uint64_t> deleted;
  size_t parts = 0;
  for (const ScanTask& task : table_.scan({.filter = wanted}).plan_files()) {
    for (const TaskPart& sent : split_task(task, filter(wanted), *table.metadata, 1)) {
      const TaskPart part = decode_part(encode_part(sent));
      EXPECT_EQ(part.residual, sent.residual);
      std::ranges::copy(lines(read_rows(context, part.task, table_.schema(), part.residual, part.range)),
                        std::back_inserter(read));
      ++parts;
    }
    for_each_deleted_row(*context, task, {}, [&](std::span<const uint64_t> some) {
      deleted.insert(deleted.end(), some.begin(), some.end());
    });
  }
  EXPECT_GE(parts, 20);
  EXPECT_EQ(read.size(), 1996);
  EXPECT_EQ(read, lines(table_.scan({.filter = wanted}).to_arrow()));
  EXPECT_THAT(deleted, UnorderedElementsAre(500, 700, 701, 702, 703, 704, 705, 706, 707, 708, 709, 999));
  EXPECT_THROW(decode_part(encode_part({}).substr(0, 12)), Error);
}

TEST_P(EngineApi, AFileWithoutDeletesHasNoDeletedRows) {
  table_.append(rows(0, 3));
  int calls = 0;
  for_each_deleted_row(ScanContext(state_of(table_)), table_.scan().plan_files().at(0), {},
                       [&](auto) { ++calls; });
  EXPECT_EQ(calls, 0);
}

TEST_P(EngineApi, ARowDeltaOfFilesTakesInEarlierDeletesAndSeesConflicts) {
  table_.append(rows(0, 5));
  table_.delete_rows("id = 1");
  const auto replace_row = [&](Table table, uint64_t position, int64_t id) {
    SnapshotChange change{.intent = Intent::kUpdate, .read = all_rows()};
    DataWriter writer(state_of(table));
    writer.write(rows(id, id + 1));
    change.added_files = writer.finish();
    const std::vector<DeletedRows> deleted{{table.scan().plan_files().at(0), {position}}};
    add_position_deletes(state_of(table), deleted, change);
    Transaction transaction = table.transaction();
    stage_snapshot(transaction, std::move(change));
    return transaction;
  };
  Transaction loser = replace_row(catalog_.load_table("t"), 3, 40);
  replace_row(table_, 3, 30).commit();
  EXPECT_THROW(loser.commit(), ConflictError);
  EXPECT_THAT(ids(), ElementsAre("0", "2", "4", "30"));
}

TEST_P(EngineApi, ARewriteMustSayWhatItReadAndLosesToADelete) {
  table_.append(rows(0, 3));
  const auto compaction = [&] {
    DataWriter writer(state_of(table_));
    writer.write(table_.scan().to_arrow());
    return SnapshotChange{.intent = Intent::kRewrite,
                          .added_files = writer.finish(),
                          .removed_files = {table_.scan().plan_files().at(0).file},
                          .read = all_rows()};
  };
  SnapshotChange blind = compaction();
  const std::string written = blind.added_files.at(0).path;
  blind.read.reset();
  Transaction overtaken = table_.transaction();
  EXPECT_ERROR(stage_snapshot(overtaken, blind), InvalidInputError, "what it read");
  discard_files(state_of(table_), blind.added_files);
  EXPECT_FALSE(std::filesystem::exists(written));

  stage_snapshot(overtaken, compaction());
  catalog_.load_table("t").delete_rows("id = 1");
  EXPECT_THROW(overtaken.commit(), ConflictError);

  table_.refresh();
  Transaction again = table_.transaction();
  stage_snapshot(again, compaction());
  EXPECT_EQ(again.commit().current_snapshot()->operation, "replace");
  EXPECT_THAT(ids(), ElementsAre("0", "2"));
}

TEST_P(EngineApi, ARowDeltaTakesAnEnginesChangesAndRefusesMalformedOnes) {
  table_.append(rows(0, 3));
  const std::string file = table_.scan().plan_files().at(0).file.path;
  Schema schema{RowDelta::leading_columns()};
  std::ranges::copy(state_of(table_).metadata->schema().fields, std::back_inserter(schema.fields));
  const auto change = [&](int64_t position, int kind, int64_t id) {
    const std::vector<std::vector<Value>> row{{file, position, position, kind, id, 0, 0}};
    return data::to_batch_stream(data::batch_of(schema, row));
  };
  Transaction transaction = table_.transaction();
  RowDelta delta(transaction, RowCommand::kMerge);
  EXPECT_ERROR(delta.write(change(0, 0, 9)), InvalidInputError, "has not begun");
  delta.begin({});
  EXPECT_ERROR(delta.write(rows(0, 1)), InvalidInputError, "must start with _file");
  EXPECT_ERROR(delta.write(change(0, -1, 9)), InvalidInputError, "no RowChange");
  delta.write(change(0, static_cast<int>(RowChange::kDelete), 0));
  delta.write(change(1, static_cast<int>(RowChange::kUpdate), 11));
  delta.write(change(0, static_cast<int>(RowChange::kInsert), 12));
  EXPECT_EQ(delta.finish().rows_updated, 1);
  transaction.commit();
  EXPECT_THAT(ids(), UnorderedElementsAre("2", "11", "12"));
}

TEST_P(EngineApi, FilesThatAreGivenAgainStay) {
  DataWriter writer(state_of(table_));
  writer.write(rows(0, 2));
  const std::vector<DataFile> files = writer.finish();
  Table stale = catalog_.load_table("t");
  for (Table* table : {&table_, &table_, &stale}) {
    Transaction transaction = table->transaction();
    append_files(transaction, files, {.idempotency_key = "job"});
    transaction.commit();
  }
  Transaction abandoned = table_.transaction();
  overwrite_with_files(abandoned, files);
  abandoned.rollback();
  EXPECT_THAT(ids(), ElementsAre("0", "1"));
}

TEST_P(EngineApi, FilesFromBeforeAChangeOfTheSchemaAreChecked) {
  const auto written = [&](const Value& n) {
    DataWriter writer(state_of(table_));
    const std::vector<std::vector<Value>> row{{1, 0, n}};
    writer.write(data::to_batch_stream(data::batch_of(table_.schema(), row)));
    return writer.finish();
  };
  const std::vector<DataFile> with_null = written({});
  std::vector<DataFile> without_stats = written(5);
  without_stats.at(0).stats.clear();
  table_.update_schema().require_column("n").commit();
  Transaction transaction = table_.transaction();
  EXPECT_ERROR(append_files(transaction, with_null), InvalidInputError, "n has become required");
  EXPECT_EQ(append_files(transaction, without_stats).rows_inserted, 1);
}

TEST_P(EngineApi, ANewFileLiesInItsPartitionsFolder) {
  const std::string location = new_file_location(state_of(table_), {.partition = {7}});
  EXPECT_THAT(location, testing::MatchesRegex(table_.location() + "/data/part=7/[^/]+\\.parquet"));
  EXPECT_ERROR(new_file_location(state_of(table_), {}), InvalidInputError, "partition");
}

TEST_P(EngineApi, AChangelogPairsUpdatesOrNetsThem) {
  table_.append(rows(0, 2));
  table_.upsert(rows(1, 3, 5), {.keys = {"id"}});
  table_.delete_rows("id = 2");
  const auto changes = [&](const ChangePairing& pairing) {
    return lines(read_changelog(state_of(table_), {}, pairing), 5);
  };
  EXPECT_THAT(changes({.compute_updates = true, .identifier_columns = {"id"}}),
              UnorderedElementsAre("0 0 0 INSERT 0", "1 0 0 INSERT 0", "1 0 0 UPDATE_BEFORE 1",
                                   "1 0 5 UPDATE_AFTER 1", "2 0 5 INSERT 1", "2 0 5 DELETE 2"));
  EXPECT_THAT(changes({.net_changes = true}), ElementsAre("0 0 0 INSERT 0", "1 0 5 INSERT 1"));
  EXPECT_ERROR(changes({.compute_updates = true, .identifier_columns = {"part"}}), InvalidInputError,
               "same identifier");
  EXPECT_ERROR(changes({.compute_updates = true}), InvalidInputError, "needs identifier_columns");
}

TEST_P(EngineApi, AScanStopsOnceItIsCancelled) {
  table_.append(rows(0, 1000));
  std::atomic<bool> stop = false;
  const Scan scan = table_.scan({.cancelled = [&] { return stop.load(); }});
  const auto reader = data::to_reader(scan.to_arrow());
  EXPECT_NE(data::next_batch(*reader), nullptr);
  stop = true;
  EXPECT_THROW(data::next_batch(*reader), CancelledError);
  EXPECT_THROW(scan.plan_files(), CancelledError);
}

INSTANTIATE_TEST_SUITE_P(Versions, EngineApi, testing::Values("2", "3"));

}  // namespace
}  // namespace bergy
