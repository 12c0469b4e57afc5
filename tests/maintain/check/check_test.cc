// Finding damage, and repairing it.
#include "bergy/tools/check.h"
#include "maintain/check/check.h"
#include "maintain/tools_fixture.h"
#include "maintain/upkeep_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Check = test::ToolsFixture;

std::vector<std::string> codes_of(const CheckReport& report) {
  std::vector<std::string> codes;
  for (const Finding& finding : report.findings) codes.push_back(finding.code);
  return codes;
}

TEST_F(Check, FindsNothingInAWholeTable) {
  create({{"format-version", "3"}, {"write.delete.mode", "merge-on-read"}});
  append({1, 2});
  table().delete_rows("id = 1");
  const CheckReport report = check_table(catalog_, "t", {.deep = true});
  EXPECT_THAT(codes_of(report), IsEmpty());
  EXPECT_EQ(report.files, 2);
  EXPECT_EQ(report.newest_whole()->snapshot_id, head());
  const Repair repair = plan_repair(catalog_, "t", report);
  EXPECT_THAT(repair.steps, IsEmpty());
  repair.apply();
  EXPECT_EQ(table().metadata_location(), report.table.metadata_location);
}

TEST_F(Check, ARepairChangesNothingUntilItIsApplied) {
  create();
  append({1, 2});
  append({3, 4, 5});
  const std::string lost = file_with(1);
  std::filesystem::remove(lost);
  EXPECT_THAT(codes_of(check_table(load_static_table(table().metadata_location()))),
              ElementsAre("missing-file"));
  const Repair repair = plan_repair(catalog_, "t", check_table(catalog_, "t"));
  EXPECT_THAT(repair.steps, ElementsAre(HasSubstr("costs up to 2 rows"), HasSubstr("2 damaged snapshots")));
  EXPECT_EQ(check_table(catalog_, "t").findings.at(0).file, lost);
  repair.apply();
  EXPECT_THAT(ids(), ElementsAre(3, 4, 5));
  EXPECT_FALSE(check_table(catalog_, "t", {.deep = true}).needs_repair());
}

TEST_F(Check, ADamagedDeletionVectorNeverBringsRowsBack) {
  create({{"format-version", "3"}, {"write.delete.mode", "merge-on-read"}});
  append({1, 2});
  table().delete_rows("id = 1");
  append({3, 4, 5});
  test::write_file(table().scan({.filter = "id = 2"}).plan_files().at(0).deletes.at(0)->path, "PFA1");
  const CheckReport report = check_table(catalog_, "t");
  EXPECT_THAT(codes_of(report), ElementsAre("damaged-file"));
  plan_repair(catalog_, "t", report).apply();
  EXPECT_THAT(ids(), ElementsAre(3, 4, 5));
}

TEST_F(Check, ARepairSparesACommitThatCameAfterItsCheck) {
  create();
  append({1});
  append({2});
  std::filesystem::remove(file_with(2));
  const Repair repair = plan_repair(catalog_, "t", check_table(catalog_, "t"));
  append({3});
  const int64_t newest = head();
  EXPECT_THROW(repair.apply(), ConflictError);
  EXPECT_EQ(head(), newest);
}

TEST_F(Check, DamagedMetadataIsReportedAndNotThrown) {
  create();
  append({1});
  append({2});
  test::write_file(table().metadata_location(), "{");
  const CheckReport report = check_table(catalog_, "t");
  EXPECT_THAT(codes_of(report), ElementsAre("damaged-metadata"));
  EXPECT_EQ(report.newest_whole(), nullptr);
  plan_repair(catalog_, "t", report).apply();
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Check, ACatalogThatIsBehindCatchesUp) {
  create();
  append({1});
  const std::string early = table().metadata_location();
  append({2});
  append({3});
  catalog_.drop_table("t");
  catalog_.register_table("t", early);
  const CheckReport report = check_table(catalog_, "t");
  EXPECT_THAT(codes_of(report), ElementsAre("catalog-behind"));
  plan_repair(catalog_, "t", report).apply();
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3));
}

TEST_F(Check, TablesThatTheCatalogHasLostAreRegistered) {
  create();
  append({1});
  catalog_.drop_table("t");
  const Repair repair = plan_registration(catalog_, folder_.path());
  EXPECT_THAT(repair.steps, ElementsAre(HasSubstr("Register default.t")));
  EXPECT_FALSE(catalog_.table_exists("t"));
  repair.apply();
  EXPECT_THAT(ids(), ElementsAre(1));
}

TEST_F(Check, CanBeCancelled) {
  create();
  append({1});
  EXPECT_THROW(check_table(catalog_, "t", {}, {.cancelled = [] { return true; }}), CancelledError);
}

}  // namespace
}  // namespace bergy

namespace bergy::maintain {
namespace {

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

}  // namespace
}  // namespace bergy::maintain
