// Copying a table, and relocating one that was moved.
#include "bergy/tools/copy.h"
#include <unordered_map>
#include "base/files/location.h"
#include "bergy/spec/transforms.h"
#include "maintain/move/copy.h"
#include "maintain/tools_fixture.h"
#include "maintain/upkeep_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;

class Copy : public test::ToolsFixture {
 protected:
  test::TempDir other_folder_;
  Catalog other_ = open_catalog({.warehouse = other_folder_.path()});
};

TEST_F(Copy, HasTheHistoryAndSharesNoFile) {
  create({{"write.delete.mode", "merge-on-read"}});
  append({1, 2});
  tag("early");
  table().delete_rows("id = 1");
  EXPECT_EQ(copy_table(catalog_, "t", other_, "u").snapshots, 2);
  append({3});
  EXPECT_EQ(copy_table(catalog_, "t", other_, "u").snapshots, 1);
  catalog_.purge_table("t");
  EXPECT_THAT(test::ids_in(other_.load_table("u")), ElementsAre(2, 3));
  EXPECT_THAT(test::ids_in(other_.load_table("u"), {.ref = "early"}), ElementsAre(1, 2));
}

TEST_F(Copy, NeverOverwritesOtherRows) {
  create();
  append({1});
  copy_table(catalog_, "t", other_, "u");
  other_.load_table("u").append(test::rows_of({9}));
  EXPECT_ERROR(copy_table(catalog_, "t", other_, "u"), InvalidInputError, "has been changed since");
  EXPECT_ERROR(copy_table(other_, "u", catalog_, "t"), AlreadyExistsError, "no copy of this one");
  EXPECT_THAT(test::ids_in(other_.load_table("u")), ElementsAre(1, 9));
}

TEST_F(Copy, AMovedWarehouseCanBeChangedOnceItIsRelocated) {
  create();
  append({1});
  std::filesystem::copy(folder_.path(), other_folder_.path(), std::filesystem::copy_options::recursive);
  EXPECT_ERROR(other_.load_table("t").append(test::rows_of({2})), Error, "`tools.relocate_catalog`");
  EXPECT_EQ(relocate_catalog(other_), 1);
  EXPECT_FALSE(relocate_table(other_, "t"));
  other_.load_table("t").append(test::rows_of({2}));
  EXPECT_THAT(test::ids_in(other_.load_table("t")), ElementsAre(1, 2));
  EXPECT_THAT(ids(), ElementsAre(1));
}

}  // namespace
}  // namespace bergy

namespace bergy::maintain {
namespace {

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

}  // namespace
}  // namespace bergy::maintain
