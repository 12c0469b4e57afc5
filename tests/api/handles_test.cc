#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include "bergy/bergy.h"
#include "support/errors.h"
#include "support/id_rows.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using test::ids_in;
using test::rows_of;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class HandlesTest : public testing::Test {
 protected:
  test::TempDir dir_;
  Catalog catalog_ = open_catalog({.warehouse = dir_.path()});
  TableDefinition definition_ = {
      .schema = {.fields = {{.name = "id", .type = types::int64(), .required = true}}},
      .identifier_fields = {"id"}};
  Table table_ = catalog_.create_table("t", definition_);
};

TEST_F(HandlesTest, APositionMovesWithItsRowsOrNotAtAll) {
  const auto consume = [&](const std::vector<int64_t>& ids, const std::string& next) {
    Transaction transaction = catalog_.load_table("t").transaction();
    const ProgressChange moved{.values = {{"log", transaction.progress_value("log"), next}}};
    transaction.append(rows_of(ids), {.progress = std::make_shared<ProgressChange>(moved)});
    return transaction;
  };
  Transaction fenced = consume({1}, "1");
  consume({1, 2}, "2").commit();
  EXPECT_ERROR(fenced.commit(), ConflictError, "the progress of 'log'");
  const std::string bytes("\0\xff", 2);
  consume({}, bytes).commit();
  table_.refresh();
  EXPECT_EQ(table_.transaction().progress_value("log"), bytes);
  EXPECT_THAT(ids_in(table_), ElementsAre(1, 2));
}

TEST_F(HandlesTest, AncestorsLeaveOutWhatWasRolledBack) {
  Maintenance upkeep(table_);
  EXPECT_THAT(upkeep.ancestors_of(), IsEmpty());
  for (const int64_t id : {1, 2, 3}) table_.append(rows_of({id}));
  const std::vector<Snapshot> all = table_.snapshots();
  table_.manage_snapshots().rollback_to_snapshot(all[1].snapshot_id).commit();
  EXPECT_TRUE(upkeep.ancestors_of() == (std::vector{all[1], all[0]}));
  EXPECT_THAT(upkeep.ancestors_of(all[2].snapshot_id), SizeIs(3));
  EXPECT_ERROR(upkeep.ancestors_of(7), NotFoundError, "7");
  EXPECT_ERROR(migrate_hive_table(catalog_, "t"), NotFoundError, "no table of Hive's");
}

TEST_F(HandlesTest, ALoneChangeThatLosesIsMadeAnew) {
  table_.append(rows_of({1, 2, 3}));
  catalog_.load_table("t").delete_rows("id = 1");
  EXPECT_EQ(table_.delete_rows("id <= 2").rows_deleted, 1);
  EXPECT_THAT(ids_in(table_), ElementsAre(3));
}

TEST_F(HandlesTest, ACancelledWriteCommitsNothing) {
  EXPECT_THROW(table_.append(rows_of({1}), {.cancelled = [] { return true; }}), CancelledError);
  table_.refresh();
  EXPECT_THAT(table_.snapshots(), IsEmpty());
}

TEST_F(HandlesTest, ATableFollowsItsOwnCommitsAndOthersOnRefresh) {
  Table other = catalog_.create_table_if_not_exists("t", definition_);
  table_.append(rows_of({1, 2, 3}));
  table_.update("id = 3", {{"id", 4}});
  table_.upsert(rows_of({4, 5}));
  table_.overwrite(rows_of({0}), "id < 2");
  EXPECT_THAT(ids_in(table_), ElementsAre(0, 2, 4, 5));
  EXPECT_THAT(ids_in(other), IsEmpty());
  other.refresh();
  EXPECT_THAT(other.snapshots(), SizeIs(4));

  table_.delete_rows("id = 2");
  EXPECT_THAT(ids_in(other), ElementsAre(0, 2, 4, 5));
  EXPECT_THROW(other.delete_rows("id <= 2"), ConflictError);
  other.delete_rows("id <= 2");
  EXPECT_THAT(ids_in(other), ElementsAre(4, 5));

  Table unlisted = load_static_table(table_.location());
  EXPECT_THAT(ids_in(unlisted), ElementsAre(4, 5));
  EXPECT_ERROR(unlisted.append(rows_of({6})), UnsupportedError, "can only be read");
  catalog_.drop_table("t");
  catalog_.create_table("t", definition_);
  EXPECT_ERROR(table_.refresh(), NotFoundError, "another table");
}

TEST_F(HandlesTest, ATransactionReadsItsOwnStepsAndLandsAsOneSwap) {
  Transaction transaction = table_.transaction();
  transaction.update_schema().add_column("note", types::string()).move_first("note").commit();
  transaction.update_spec().add_field(PartitionTerm::parse("bucket(2, id)")).commit();
  transaction.replace_sort_order({{.column = "id"}}).upgrade_table_version(3);
  transaction.append(rows_of({1, 2, 3}));
  transaction.delete_rows(col("id") == 2);
  EXPECT_ERROR(transaction.manage_snapshots().create_tag("v1").remove_branch("typo").commit(), NotFoundError,
               "typo");
  EXPECT_THAT(ids_in(transaction.table()), ElementsAre(1, 3));
  EXPECT_THAT(ids_in(catalog_.load_table("t")), IsEmpty());
  transaction.commit();
  EXPECT_THAT(ids_in(table_), ElementsAre(1, 3));
  EXPECT_EQ(table_.schema().fields.front().name, "note");
  EXPECT_THAT(table_.refs(), SizeIs(1));
  EXPECT_THAT(dir_.files(".metadata.json"), SizeIs(2));
}

TEST_F(HandlesTest, ADroppedTransactionLeavesNoFiles) {
  const std::vector<std::string> before = dir_.files();
  table_.transaction().append(rows_of({1}));
  catalog_.create_table_transaction("u", definition_).append(rows_of({1}));
  EXPECT_EQ(dir_.files(), before);
}

TEST_F(HandlesTest, TablesCommitTogetherAndBranchesPublish) {
  table_.manage_snapshots().create_branch("audit").commit();
  Transaction first = table_.transaction();
  Transaction second = catalog_.replace_table_transaction("u", definition_);
  first.append(rows_of({1}), {.branch = "audit"});
  second.append(rows_of({2}));
  catalog_.commit_transactions({&first, &second});
  EXPECT_THAT(ids_in(catalog_.load_table("u")), ElementsAre(2));
  EXPECT_THAT(ids_in(table_), IsEmpty());
  table_.manage_snapshots().fast_forward("main", "audit").commit();
  EXPECT_THAT(ids_in(table_), ElementsAre(1));
}

}  // namespace
}  // namespace bergy
