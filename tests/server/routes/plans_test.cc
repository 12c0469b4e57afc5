// Scans that the server plans, and the explorer's totals of the same files.
#include "format/rest/task_json.h"
#include "server/served_catalog.h"
#include "support/id_rows.h"

namespace bergy::server {
namespace {

class Plans : public ServedCatalog {
 protected:
  void SetUp() override {
    start();
    create_table("t");
    append(1);
    append(20);
  }

  void append(int id) { open_catalog(options.catalog).load_table("db.t").append(test::rows_of({id})); }
  std::vector<ScanTask> tasks_in(Json plan) {
    return scan_tasks_from_json(plan, *backend->tables.load("db.t")->state.metadata);
  }

  const std::string plan = "/v1/namespaces/db/tables/t/plan";
};

TEST_F(Plans, AFilterSkipsFiles) {
  const auto tasks = tasks_in(
      succeed("POST " + plan, R"({"filter":{"type":"gt","term":"id","value":10},"stats-fields":["id"]})"));
  ASSERT_EQ(tasks.size(), 1);
  EXPECT_EQ(tasks[0].file.stats.find(1).value().lower_bound.value().front(), 20);
  const Json totals = succeed("GET /explorer/namespaces/db/tables/t/totals?filter=id%3E10");
  EXPECT_EQ(totals["fates"]["read"]["files"].as_int32(), 1);
  EXPECT_EQ(totals["fates"]["statistics"]["files"].as_int32(), 1);
}

TEST_F(Plans, APlanKeepsItsSnapshotAndOutlastsTheServer) {
  const std::string id = succeed("POST " + plan, "{}")["plan-id"].as_string();
  append(30);
  start();
  EXPECT_EQ(tasks_in(succeed("GET " + plan + "/" + id)).size(), 2);
  EXPECT_EQ(tasks_in(succeed("POST " + plan, "{}")).size(), 3);
}

TEST_F(Plans, BadRequestsAreNamed) {
  EXPECT_THAT(ask("GET " + plan + "/none"), is_refusal(404, "NoSuchPlanIdException"));
  EXPECT_THAT(ask("POST " + plan, R"({"filter":{"type":"near","term":"id"}})"),
              is_refusal(400, "no predicate called 'near'"));
  EXPECT_THAT(ask("POST " + plan, R"({"filter":{"term":"id"}})"), is_refusal(400, "'type' is missing"));
  EXPECT_THAT(ask("POST " + plan, R"({"start-snapshot-id":1})"), is_refusal(400, "end-snapshot-id"));
}

}  // namespace
}  // namespace bergy::server
