// Removing rows from a table and its history.
#include "bergy/tools/erase.h"
#include "maintain/erase/erase.h"
#include "maintain/tools_fixture.h"
#include "maintain/upkeep_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Erase = test::ToolsFixture;

TEST_F(Erase, PlansFirstAndThenLeavesNoOldFile) {
  create({{"write.delete.mode", "merge-on-read"}});
  append({1, 2});
  tag("early");
  append({2, 3});
  table().delete_rows("id = 2");
  const std::vector<std::string> before = folder_.files();
  const ErasurePlan plan = plan_erasure(catalog_, "t", "id = 2");
  EXPECT_EQ(plan.matching_rows, 2);
  EXPECT_EQ(plan.matching_files, 2);
  EXPECT_TRUE(plan.drops_history);
  EXPECT_EQ(folder_.files(), before);

  EXPECT_TRUE(plan.apply({}).is_complete());
  EXPECT_THAT(ids(), ElementsAre(1, 3));
  EXPECT_THAT(ids({.ref = "early"}), ElementsAre(1));
  for (const std::string& file : before)
    EXPECT_EQ(std::filesystem::exists(folder_ / file), file.starts_with("catalog.db")) << file;
}

TEST_F(Erase, KeepsTheHistoryIfNothingMatches) {
  create();
  append({1});
  append({2});
  const ErasurePlan plan = plan_erasure(catalog_, "t", "id = 7");
  EXPECT_FALSE(plan.drops_history);
  EXPECT_EQ(plan.apply({}).read_rows, 2);
  EXPECT_EQ(table().snapshots().size(), 2U);
}

TEST_F(Erase, APlanThatAnotherCommitHasOutdatedChangesNothing) {
  create();
  append({1, 2});
  const ErasurePlan plan = plan_erasure(catalog_, "t", "id = 2");
  append({3});
  const std::vector<std::string> before = folder_.files();
  EXPECT_THROW(plan.apply({}), ConflictError);
  EXPECT_EQ(folder_.files(), before);
}

TEST_F(Erase, APlanHeedsALaterBanOnDeletingFiles) {
  create();
  append({1, 2});
  const ErasurePlan plan = plan_erasure(catalog_, "t", "id = 2");
  Transaction banning = table().transaction();
  banning.set_properties({{"gc.enabled", "false"}});
  banning.commit();
  EXPECT_ERROR(plan.apply({}), InvalidInputError, "gc.enabled=false");
  EXPECT_THAT(ids(), ElementsAre(1, 2));
}

TEST_F(Erase, SparesARecentOrphanUnlessNoOneIsWriting) {
  create();
  append({1, 2});
  const std::string orphan = leave_orphan(1, std::chrono::days(0));
  EXPECT_THAT(plan_erasure(catalog_, "t", "id = 2").apply({}).recent_orphans, ElementsAre(orphan));
  EXPECT_TRUE(plan_erasure(catalog_, "t", "id = 2").apply({.no_writers = true}).is_complete());
  EXPECT_FALSE(std::filesystem::exists(orphan));
}

TEST_F(Erase, TheNextRunFinishesOneThatStoppedAfterItsCommit) {
  catalog_ = open_catalog({.uri = "dir:" + folder_.path()});
  create();
  append({1, 2});
  const std::string old_file = file_with(2);
  std::atomic<bool> is_deleting = false;
  const Resources stopping{.cancelled = [&] { return is_deleting.load(); },
                           .progress = [&](const std::string& stage, int64_t,
                                           int64_t) { is_deleting = stage == "deleting files"; }};
  EXPECT_ERROR(plan_erasure(catalog_, "t", "id = 2", stopping).apply({}), CancelledError,
               "must be run again");
  EXPECT_THAT(folder_.files(), testing::Contains(HasSubstr("_erase-")));
  EXPECT_THAT(plan_erasure(catalog_, "t", "id = 2").apply({}).recent_orphans, IsEmpty());
  EXPECT_THAT(folder_.files(), testing::Not(testing::Contains(HasSubstr("_erase-"))));
  EXPECT_FALSE(std::filesystem::exists(old_file));
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Erase, RefusesAllRowsAndFilesThatMayBeShared) {
  create();
  append({1});
  EXPECT_ERROR(plan_erasure(catalog_, "t", {}), InvalidInputError, "matches every row");
  catalog_.drop_table("t");
  create({{"gc.enabled", "false"}});
  EXPECT_ERROR(plan_erasure(catalog_, "t", "id = 1"), InvalidInputError, "gc.enabled=false");
}

}  // namespace
}  // namespace bergy

namespace bergy::maintain {
namespace {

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

}  // namespace
}  // namespace bergy::maintain
