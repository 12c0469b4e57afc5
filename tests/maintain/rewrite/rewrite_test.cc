// Compacting data files and delete files.
#include "maintain/rewrite/rewrite.h"
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include "bergy/engine/rewriting.h"
#include "maintain/tools_fixture.h"
#include "maintain/upkeep_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using Rewriting = test::ToolsFixture;

TEST_F(Rewriting, AnEngineRewritesTheGroupsAndOneCommitTakesThem) {
  create({{"write.delete.mode", "merge-on-read"}});
  append({1, 2});
  append({3});
  Table handle = table();
  handle.delete_rows("id = 1");
  const RewriteOptions options{.options = {{"rewrite-all", "true"}, {"max-file-group-size-bytes", "1"}}};
  const auto on_workers = [&](const TableState& layout, const std::vector<std::vector<ScanTask>>& groups) {
    std::vector<DataFile> files;
    for (const auto& group : groups)
      std::ranges::move(rewrite_group(layout, group, options), std::back_inserter(files));
    return files;
  };
  const RewriteResult result = rewrite_data_files(handle, options, on_workers);
  EXPECT_EQ(result.added_files, 2);
  EXPECT_EQ(result.removed_delete_files, 1);
  EXPECT_EQ(handle.snapshots().size(), 4U);
  EXPECT_THAT(ids(), ElementsAre(2, 3));
}

}  // namespace
}  // namespace bergy

namespace bergy::maintain {
namespace {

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
