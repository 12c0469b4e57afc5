// Policies: what is refused, what is inherited, what upkeep does with them, and what a table's status says.
#include "table/policies.h"

#include "api/access.h"
#include "base/time/clock.h"
#include "bergy/spec/value_text.h"
#include "bergy/tools/maintain.h"
#include "bergy/tools/status.h"
#include "maintain/cures/daily_tags.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Policies : public test::ToolsFixture {
 protected:
  void set_on_table(const std::string& name, const std::string& value) const {
    table().transaction().set_properties({{"bergy.maintenance." + name, value}}).commit();
  }
  void set_on(const Namespace& parent, const std::string& name, const std::string& value) {
    catalog_.update_namespace_properties(parent, {{"bergy.maintenance." + name, value}});
  }
  table::Policy policy(const Identifier& name = "t") const {
    return table::policy_of(*state_of(catalog_.load_table(name)).metadata,
                            table::inherited_policies(*api::internal(catalog_), name));
  }
  /// Makes the table's snapshots, oldest first, so many days old.
  void backdate(const std::vector<int64_t>& days) const {
    const TableState state = state_of(table());
    TableMetadata next = *state.metadata;
    next.snapshots.clear();
    next.metadata_log.clear();
    for (size_t i = 0; i < days.size(); ++i) {
      const auto snapshot = std::make_shared<Snapshot>(*state.metadata->snapshots.at(i).get());
      next.snapshot_log.at(i).timestamp_ms = snapshot->timestamp_ms = now_ms() - (days[i] * maintain::kDayMs);
      next.snapshots.emplace_back(std::shared_ptr<const Snapshot>(snapshot));
    }
    api::internal(catalog_)->replace_metadata("t", state, next);
  }
  TableStatus status() const { return table_status(catalog_, "t"); }
};

TEST_F(Policies, OneThatCannotWorkIsRefused) {
  create();
  for (const auto& [name, value] : Properties{{"enabled", "off"},
                                              {"keep-history", "7"},
                                              {"keep-snapshots", "0"},
                                              {"keep-rows", "6m by id"},
                                              {"keep-orphans", "1h"},
                                              {"target-file-size", "512"},
                                              {"sort-order", "cube(id)"},
                                              {"daily-tags", "-1"},
                                              {"fresh-within", "soon"},
                                              {"statistics", ""}}) {
    EXPECT_ERROR(set_on_table(name, value), InvalidInputError, name + " must be");
    EXPECT_ERROR(set_on("default", name, value), InvalidInputError, name + " must be");
  }
  EXPECT_ERROR(catalog_.create_namespace("a", {{"bergy.maintenance.keep-histroy", "1d"}}), InvalidInputError,
               "did you mean bergy.maintenance.keep-history?");
  EXPECT_ERROR(set_on_table("keep-rows", "9d by id"), InvalidInputError, "not one date or timestamp");
  EXPECT_ERROR(set_on_table("sort-order", "region"), InvalidInputError, "region");
  set_on_table("sort-order", "id DESC");
  EXPECT_ERROR(table().update_schema().rename_column("id", "key").commit(), InvalidInputError,
               "change or unset it");
}

TEST_F(Policies, TheNearestWinsAndNoneCancels) {
  catalog_.create_namespace("a", {{"bergy.maintenance.keep-history", "9d"},
                                  {"bergy.maintenance.daily-tags", "3"},
                                  {"bergy.maintenance.fresh-within", "1h"},
                                  {"bergy.maintenance.keep-rows", "2d by at"},
                                  {"bergy.maintenance.target-file-size", "8MB"}});
  catalog_.create_namespace("a.b", {{"bergy.maintenance.keep-history", "2 days"}});
  catalog_.create_table("a.b.t", {.schema = {{{.name = "id", .type = types::int64()}}},
                                  .properties = {{"bergy.maintenance.fresh-within", "none"},
                                                 {"write.target-file-size-bytes", "5"}}});
  const table::Policy found = policy("a.b.t");
  EXPECT_EQ(found.keep_history_ms, 2 * maintain::kDayMs);
  EXPECT_EQ(found.daily_tags, 3);
  EXPECT_EQ(found.target_file_bytes, 5);
  EXPECT_FALSE(found.fresh_within_ms);
  EXPECT_FALSE(found.keep_rows_ms);
}

TEST_F(Policies, UpkeepFollowsThem) {
  create();
  for (int64_t id = 0; id < 6; ++id) append({id});
  set_on("default", "enabled", "false");
  EXPECT_TRUE(maintain_table(catalog_, "t").empty());
  set_on_table("enabled", "true");
  set_on("default", "keep-history", "0s");
  set_on("default", "keep-snapshots", "3");
  set_on("default", "keep-orphans", "10d");
  set_on("default", "statistics", "true");
  const std::string young = leave_orphan(1, std::chrono::days(4));
  const std::string old = leave_orphan(2, std::chrono::days(11));
  maintain_table(catalog_, "t", {.apply = true});
  EXPECT_EQ(table().snapshots().size(), 3U);
  EXPECT_EQ(state_of(table()).metadata->statistics.size(), 1U);
  EXPECT_TRUE(std::filesystem::exists(young));
  EXPECT_FALSE(std::filesystem::exists(old));
}

TEST_F(Policies, EachDayGetsATagOfItsLastStateForAsLongAsTheySay) {
  create({{"bergy.maintenance.daily-tags", "2"}});
  append({1});
  TableState state = state_of(table());
  const int64_t now = now_ms();
  const auto pass_to = [&](int64_t days) {
    const auto updates = maintain::daily_tag_updates(state, policy(), now + (days * maintain::kDayMs));
    state.metadata = std::make_shared<TableMetadata>(table::apply_updates(state.metadata.get(), updates));
    return maintain::count_daily_tags(*state.metadata);
  };
  EXPECT_EQ(pass_to(-1), 0);
  EXPECT_EQ(pass_to(1), 1);
  EXPECT_EQ(
      state.metadata->refs.at("bergy-daily-" + to_text(now / maintain::kDayMs, types::date())).snapshot_id,
      head());
  EXPECT_EQ(pass_to(1), 1);
  EXPECT_EQ(pass_to(2), 2);
  EXPECT_EQ(pass_to(3), 2);
}

TEST_F(Policies, DaysThatWereMissedAreTaggedBeforeAnyExpiryTakesTheirStates) {
  create({{"bergy.maintenance.daily-tags", "30"}, {"bergy.maintenance.keep-history", "1h"}});
  for (const int64_t id : {1, 2, 3, 4}) append({id});
  backdate({5, 5, 4, 2});
  EXPECT_THAT(status().problems, ElementsAre(HasSubstr("daily-tags is overdue: it has 4 days without a tag"),
                                             HasSubstr("keep-history is overdue: it has 3 snapshots")));
  Maintenance(table()).expire_snapshots();
  const auto rows_at_end_of = [&](int64_t days_ago) {
    const std::string day = to_text((now_ms() / maintain::kDayMs) - days_ago, types::date());
    return ids({.snapshot_id = table().refs().at("bergy-daily-" + day).snapshot_id}).size();
  };
  EXPECT_THAT((std::vector{rows_at_end_of(5), rows_at_end_of(4), rows_at_end_of(3), rows_at_end_of(2),
                           rows_at_end_of(1)}),
              ElementsAre(2, 3, 3, 4, 4));
  EXPECT_EQ(table().snapshots().size(), 3U);
  EXPECT_EQ(status().health, Health::kHealthy);
}

TEST_F(Policies, AStaleTableStaysSoThroughMaintenanceAndExpiry) {
  create({{"bergy.maintenance.fresh-within", "1h"}, {"bergy.maintenance.keep-history", "0s"}});
  for (int64_t id = 0; id < 6; ++id) append({id});
  backdate(std::vector<int64_t>(6, 1));
  const LastCommit written = status().last_commit.value();
  const auto expect_stale = [&] {
    const TableStatus found = status();
    EXPECT_EQ(found.health, Health::kStale);
    EXPECT_EQ(
        std::tie(found.last_commit->time_ms, found.last_commit->snapshot_id, found.last_commit->operation),
        std::tie(written.time_ms, written.snapshot_id, written.operation));
  };
  const ExpireOptions all{.older_than_ms = now_ms() + maintain::kDayMs};
  maintain_table(catalog_, "t", {.apply = true});
  Maintenance(table()).rewrite_data_files({.options = {{"rewrite-all", "true"}}});
  Maintenance(table()).expire_snapshots(all);
  ASSERT_EQ(table().snapshots().size(), 1U);
  expect_stale();

  // As another engine's rewrite, which says nothing of the write before it.
  const TableState state = state_of(table());
  const auto foreign = std::make_shared<Snapshot>(*state.metadata->current_snapshot());
  foreign->parent_snapshot_id = std::exchange(foreign->snapshot_id, 7);
  ++foreign->sequence_number;
  foreign->summary.clear();
  table::Transaction transaction(api::internal(catalog_), "t", state);
  transaction.edit("the rewrite", [&](const TableState&) {
    return table::MetadataUpdates{table::update::AddSnapshot{foreign},
                                  table::update::SetSnapshotRef{"main", {.snapshot_id = 7}}};
  });
  transaction.commit();
  Maintenance(table()).expire_snapshots(all);
  ASSERT_EQ(table().snapshots().size(), 1U);
  expect_stale();
  append({9});
  EXPECT_EQ(status().health, Health::kHealthy);
}

TEST_F(Policies, TheStatusTellsTheWorstThatHolds) {
  create();
  set_on("default", "fresh-within", "1h");
  EXPECT_EQ(table_status(catalog_, "t").health, Health::kStale);
  append({1, 2});
  append({3});
  const int64_t written = head();
  Maintenance(table()).rewrite_data_files({.options = {{"rewrite-all", "true"}}});
  const TableStatus status = table_status(catalog_, "t");
  EXPECT_EQ(status.health, Health::kHealthy);
  EXPECT_EQ(status.last_commit->snapshot_id, written);
  EXPECT_EQ(std::tuple(status.size->records, status.size->data_files, status.size->snapshots),
            std::tuple(3, 1, 3));

  Transaction many = table().transaction();
  for (int64_t id = 0; id < 100; ++id) many.append(test::rows_of({id}));
  many.commit();
  EXPECT_THAT(table_status(catalog_, "t").problems, testing::ElementsAre("101 small files could be merged"));
  std::filesystem::remove(table().current_snapshot()->manifest_list);
  EXPECT_EQ(table_statuses(catalog_).at(0).health, Health::kDamaged);
  EXPECT_THROW(table_status(catalog_, "missing"), NotFoundError);
}

}  // namespace
}  // namespace bergy
