#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <filesystem>
#include <unordered_map>

#include "base/files/location.h"
#include "bergy/engine/snapshot_change.h"
#include "bergy/engine/transforms.h"
#include "maintain/check/check.h"
#include "maintain/erase/erase.h"
#include "maintain/hive/import.h"
#include "maintain/move/copy.h"
#include "maintain/rewrite/rewrite.h"
#include "rows/write/row_changes.h"
#include "support/plain_files.h"
#include "support/write_fixture.h"
#include "table/evolve/layout.h"
#include "table/evolve/refs.h"

namespace bergy::maintain {
namespace {

class Upkeep : public test::WriteFixture {
 protected:
  void create_ids(const Properties& properties = {}) {
    create({.schema = {{{.name = "id", .type = types::int64()}}}, .properties = properties});
  }

  Job job() const { return {catalog_, "t"}; }
  static Job job_in(const test::TempDir& folder) {
    return {catalog::open({.uri = "dir:" + folder.path()}), "t"};
  }

  void borrow(const DataFile& file) const {
    const auto transaction = begin();
    transaction->apply({.added_files = {file}, .owns_added_files = false});
    transaction->commit();
  }

  /// Tags the current snapshot as `early`, and then changes the schema.
  void tag_and_evolve(const std::function<void(table::SchemaEditor&)>& edit) const {
    const auto tagging = begin();
    table::create_ref(*tagging, {table::RefKind::kTag, "early"});
    tagging->commit();
    const auto evolving = begin();
    table::update_schema(*evolving, edit);
    evolving->commit();
  }

  void remove(const std::string& filter) const {
    commit(
        [&](table::Transaction& transaction) { return rows::delete_where(transaction, where(filter), {}); });
  }

  test::TempDir elsewhere_;
};

TEST_F(Upkeep, EraseSparesTheOtherRowsOfATagWhoseDatesBecameTimestamps) {
  create({.schema = {{{.name = "id", .type = types::int64()}, {.name = "d", .type = types::date()}}},
          .properties = {{"format-version", "3"}}});
  append("[1, 0], [2, 5]");
  tag_and_evolve([](table::SchemaEditor& editor) { editor.promote("d", types::timestamp()); });
  const Job erasing = job();
  Erasure(erasing, "d < '1970-01-02 00:00:00'").run(true);
  for (const char* ref : {"main", "early"})
    EXPECT_THAT(lines({}, {}, ref), testing::ElementsAre(testing::StartsWith("2 1970-01-06"))) << ref;
}

TEST_F(Upkeep, ACopyStaysWholeAfterItsSourceIsRelocated) {
  create_ids();
  append("[1], [2]");
  const test::TempDir backup;
  copy_table(job(), job_in(backup), "");
  std::filesystem::copy(folder_.path(), elsewhere_.path(), std::filesystem::copy_options::recursive);
  ASSERT_TRUE(relocate(job_in(elsewhere_)));
  EXPECT_EQ(copy_table(job_in(elsewhere_), job_in(backup), "").snapshots, 1);
  EXPECT_EQ(copy_table(job_in(elsewhere_), job_in(backup), "").snapshots, 0);
  catalog_ = job_in(backup).catalog;
  EXPECT_THAT(lines(), testing::ElementsAre("1", "2"));
}

TEST_F(Upkeep, ACopyKeepsBorrowedFilesOfOneNameApart) {
  // Two folders that a 32-bit hash cannot tell apart.
  std::unordered_map<int32_t, std::string> seen;
  Lines folders;
  for (int n = 0; folders.empty(); ++n) {
    const std::string folder = elsewhere_ / ("n=" + std::to_string(n));
    const auto [other, is_new] = seen.emplace(hash_bytes(Location(folder).text()), folder);
    if (!is_new) folders = {other->second, folder};
  }
  create_ids();
  for (const size_t i : {0U, 1U}) {
    std::filesystem::create_directory(folders[i]);
    borrow(test::write_plain_parquet(folders[i] + "/000000_0",
                                     test::json_batch(schema(), i == 0 ? "[1]" : "[2]")));
  }
  const test::TempDir backup;
  copy_table(job(), job_in(backup), "");
  catalog_ = job_in(backup).catalog;
  EXPECT_THAT(lines(), testing::ElementsAre("1", "2"));
}

TEST_F(Upkeep, ARepairKeepsATagsDroppedColumn) {
  create({.schema = {{{.name = "p", .type = types::int64()}, {.name = "x", .type = types::int64()}}},
          .partition_by = {PartitionTerm::parse("p")}});
  const Schema early = schema();
  DataFile misfiled = test::write_plain_parquet(elsewhere_ / "f.parquet", test::json_batch(early, "[1, 7]"));
  misfiled.partition.emplace_back(int64_t{2});
  borrow(misfiled);
  tag_and_evolve([](table::SchemaEditor& editor) { editor.remove("x"); });
  const Job repairing = job();
  const CheckReport report = check_table(repairing, state(), true);
  ASSERT_TRUE(report.has_errors());
  plan_repair(repairing, report).apply();
  const rows::RowStream tagged = rows::read_table(state(), tasks(where("p = 1"), "early"), early);
  EXPECT_THAT(test::lines_of(*tagged.batches, early), testing::ElementsAre("1|7"));
}

TEST_F(Upkeep, CompactionLosesNoRowOfAFileThatIsListedTwice) {
  create_ids();
  const DataFile file =
      test::write_plain_parquet(elsewhere_ / "f.parquet", test::json_batch(schema(), "[1]"));
  borrow(file);
  borrow(file);
  rewrite_data_files(job(), {.options = {{"rewrite-all", "true"}, {"max-files-to-rewrite", "1"}}});
  EXPECT_THAT(lines(), testing::ElementsAre("1", "1"));
}

TEST_F(Upkeep, RewrittenDeletesSpareTheSecondListingOfAFile) {
  for (const char* granularity : {"file", "partition"}) {
    for (const int version : {2, 3}) {
      SCOPED_TRACE(testing::Message() << granularity << version);
      create_ids({{"write.delete.mode", "merge-on-read"}, {"write.delete.granularity", granularity}});
      const DataFile file =
          test::write_plain_parquet(elsewhere_ / "f.parquet", test::json_batch(schema(), "[1], [2], [3]"));
      borrow(file);
      append("[1], [4], [5]");
      remove("id = 1");
      remove("id = 4");
      borrow(file);
      alter({table::update::UpgradeFormatVersion{version}});
      EXPECT_EQ(rewrite_position_delete_files(job(), {.options = {{"rewrite-all", "true"}}}).added_files, 1);
      EXPECT_THAT(lines(), testing::ElementsAre("1", "2", "2", "3", "3", "5"));
      remove("id = 2");
      EXPECT_THAT(lines(), testing::ElementsAre("1", "3", "3", "5"));
    }
  }
}

TEST_F(Upkeep, EraseKeepsTheDeletesOfEachListingApart) {
  create_ids({{"write.delete.mode", "merge-on-read"}});
  const DataFile file =
      test::write_plain_parquet(elsewhere_ / "f.parquet", test::json_batch(schema(), "[1], [2]"));
  borrow(file);
  remove("id = 1");
  borrow(file);
  append("[3]");
  const Job erasing = job();
  Erasure(erasing, "id = 3").run(true);
  EXPECT_THAT(lines(), testing::ElementsAre("1", "2", "2"));
}

TEST_F(Upkeep, AddingFilesChecksTheTypesOfEach) {
  create_ids();
  const data::BatchPtr good = test::json_batch(arrow::FieldVector{arrow::field("id", arrow::int64())}, "[1]");
  const data::BatchPtr bad =
      test::json_batch(arrow::FieldVector{arrow::field("id", arrow::utf8())}, R"(["x"])");
  const Lines paths{test::write_plain_parquet(elsewhere_ / "a.parquet", good).path,
                    test::write_plain_parquet(elsewhere_ / "b.parquet", bad).path,
                    test::write_plain_parquet(elsewhere_ / "c.parquet", good).path};
  EXPECT_ERROR(add_listed_files(job(), *begin(), paths, true, {}), Error, "b.parquet: it stores id as");
}

TEST_F(Upkeep, DeleteFilesThatCannotBecomeFewerAreLeftAlone) {
  create_ids({{"write.delete.mode", "merge-on-read"}, {"write.delete.granularity", "FILE"}});
  append("[1], [2]");
  append("[1], [3]");
  remove("id = 1");
  RewriteOptions options;
  options.options["min-input-files"] = "2";
  EXPECT_EQ(rewrite_position_delete_files(job(), options).rewritten_files, 0);
}

TEST_F(Upkeep, DeleteFilesFollowTheirOwnColumnProperties) {
  create_ids(
      {{"write.delete.mode", "merge-on-read"}, {"write.delete.parquet.stats-enabled.column.pos", "false"}});
  append("[1], [2]");
  remove("id = 1");
  const auto footer = parquet::ParquetFileReader::OpenFile(tasks().at(0).deletes.at(0)->path)->metadata();
  EXPECT_FALSE(footer->RowGroup(0)->ColumnChunk(1)->is_stats_set());
}

}  // namespace
}  // namespace bergy::maintain
