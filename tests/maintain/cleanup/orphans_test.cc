// Deleting the files that no snapshot names.
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using Orphans = test::ToolsFixture;

TEST_F(Orphans, OnlyOldFilesThatAWriterLeftAreDeleted) {
  create();
  append({1});
  const std::string old = leave_orphan(1, std::chrono::days(4));
  leave_orphan(2, std::chrono::days(2));
  std::filesystem::rename(leave_orphan(3, std::chrono::days(4)), table().location() + "/notes.parquet");
  std::filesystem::last_write_time(file_with(1), std::filesystem::last_write_time(old));
  EXPECT_THAT(Maintenance(table()).remove_orphan_files({.dry_run = true}), ElementsAre(old));
  EXPECT_EQ(folder_.files(".parquet").size(), 4U);
  EXPECT_THAT(Maintenance(table()).remove_orphan_files(), ElementsAre(old));
  EXPECT_EQ(folder_.files(".parquet").size(), 3U);
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Orphans, NoneIsDeletedIfAManifestListCannotBeRead) {
  create();
  append({1});
  const std::string old = leave_orphan(1, std::chrono::days(4));
  test::write_file(table().current_snapshot()->manifest_list, "Obj");
  EXPECT_ERROR(Maintenance(table()).remove_orphan_files(), CorruptFileError, "nothing was deleted");
  EXPECT_TRUE(std::filesystem::exists(old));
}

}  // namespace
}  // namespace bergy
