// Taking existing files into a table.
#include "maintain/hive/import.h"
#include "bergy/tools/migrate.h"
#include "maintain/tools_fixture.h"
#include "maintain/upkeep_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;

class Import : public test::ToolsFixture {
 protected:
  std::string write(const std::string& name, const std::string& rows) const {
    const std::filesystem::path path = hive_ / name;
    std::filesystem::create_directories(path.parent_path());
    return test::write_plain_parquet(
               path, test::batch_from_json(arrow::schema({arrow::field("id", arrow::int64())}), rows))
        .path;
  }

  test::TempDir hive_;
};

TEST_F(Import, TakesPartitionsFromFoldersAndCopiesNothing) {
  const std::string first = write("day=2026-03-02/zip=7/a.parquet", "[[1], [2]]");
  write("day=__HIVE_DEFAULT_PARTITION__/zip=8/b.parquet", "[[3]]");
  const AddFilesResult result = import_table(catalog_, {hive_.path()}, "t",
                                             {.partition_types = {{.name = "zip", .type = types::string()}}});
  EXPECT_EQ(result.files, 2);
  EXPECT_EQ(result.partitions, 2);
  EXPECT_EQ(table().schema().find("day")->type, types::date());
  EXPECT_THAT(ids({.filter = "day IS NULL AND zip = '8'"}), ElementsAre(3));
  EXPECT_EQ(file_with(1), first);
}

TEST_F(Import, ASnapshotLeavesItsSourceAlone) {
  write("a.parquet", "[[1]]");
  import_table(catalog_, {hive_.path()}, "t", {.is_snapshot = true});
  append({2});
  EXPECT_THAT(ids(), ElementsAre(1, 2));
  EXPECT_ERROR(Maintenance(table()).expire_snapshots(), InvalidInputError, "gc.enabled=false");
  EXPECT_THAT(hive_.files(), ElementsAre("a.parquet"));
}

TEST_F(Import, AFileIsAddedOnlyOnce) {
  create();
  const std::string first = write("old/a.parquet", "[[1]]");
  EXPECT_EQ(add_files(catalog_, {hive_ / "old"}, "t").files, 1);
  Transaction transaction = table().transaction();
  EXPECT_ERROR(add_listed_files(transaction, {first}), InvalidInputError, "would double its rows");
  add_listed_files(transaction, {write("b.parquet", "[[2]]")});
  EXPECT_THAT(ids(), ElementsAre(1));
  transaction.commit();
  EXPECT_THAT(ids(), ElementsAre(1, 2));
}

TEST_F(Import, ABadFileIsNamedAndNoTableIsMade) {
  write("a.parquet", "[[1]]");
  test::write_file(hive_ / "b.parquet", "id\n2\n3\n4\n5\n");
  EXPECT_ERROR(import_table(catalog_, {hive_.path()}, "t"), Error, "b.parquet");
  EXPECT_FALSE(catalog_.table_exists("t"));
}

}  // namespace
}  // namespace bergy

namespace bergy::maintain {
namespace {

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

}  // namespace
}  // namespace bergy::maintain
