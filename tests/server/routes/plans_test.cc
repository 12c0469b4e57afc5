// Scans that the server plans, and the explorer's totals of the same files.
#include <deque>

#include "bergy/engine/planning.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/pruning.h"
#include "format/rest/predicate_json.h"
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

  /// Has 12 files in 3 manifests, and deletes in some files of each.
  void create_paged_table(int format_version) {
    succeed("DELETE /v1/namespaces/db/tables/t");
    succeed("POST /v1/namespaces/db/tables",
            formatted(R"({{"name":"t","schema":{},"partition-spec":{{"fields":[{{"source-id":1,"name":"p",)"
                      R"("transform":"truncate[10]"}}]}},"properties":{{"format-version":"{}",)"
                      R"("write.delete.mode":"merge-on-read"}}}})",
                      kSchema, format_version));
    Table table = open_catalog(options.catalog).load_table("db.t");
    for (const int64_t n : {0, 100, 200})
      table.append(test::rows_of({n, n + 1, n + 10, n + 11, n + 20, n + 21, n + 30, n + 31}));
    table.delete_rows(col("id") == 1 || col("id") == 111 || col("id") == 231);
    table.delete_rows(col("id") == 31 || col("id") == 201);
    options.tasks_per_page = 5;
    start();
  }

  static std::string page_request(const std::string& task) {
    return formatted(R"({{"plan-task":"{}"}})", task);
  }
  static std::vector<std::string> described(const std::vector<ScanTask>& tasks) {
    std::vector<std::string> lines;
    for (const ScanTask& task : tasks) {
      lines.push_back(formatted("{} {}", task.file.path, task.file.first_row_id.value_or(-1)));
      for (const auto& file : task.deletes)
        lines.back() += formatted(" {}@{}", file->path, file->content_offset.value_or(-1));
    }
    return lines;
  }
  /// As a client does it, with each page from a server that has just started.
  std::vector<ScanTask> whole_plan(const std::string& request) {
    std::vector<ScanTask> tasks;
    std::deque<std::string> pending;
    for (Json page = succeed("POST " + plan, request);; pending.pop_front()) {
      std::ranges::move(tasks_in(page), std::back_inserter(tasks));
      std::ranges::move(strings_of(page, "plan-tasks"), std::back_inserter(pending));
      if (pending.empty()) return tasks;
      start();
      page = succeed(fetch, page_request(pending.front()));
    }
  }

  const std::string fetch = "POST /v1/namespaces/db/tables/t/tasks";
  const std::string plan = "/v1/namespaces/db/tables/t/plan";
};

TEST_F(Plans, AFilterSkipsFiles) {
  const auto tasks = tasks_in(
      succeed("POST " + plan, R"({"filter":{"type":"gt","term":"id","value":10},"stats-fields":["id"]})"));
  ASSERT_EQ(tasks.size(), 1);
  EXPECT_EQ(tasks[0].file.stats.find(1).value().lower_bound.value().front(), 20);
  const Json totals = succeed("GET /explorer/namespaces/db/tables/t/totals");
  EXPECT_EQ(totals["fates"]["read"]["files"].as_int32(), 2);
}

TEST_F(Plans, APlanKeepsItsSnapshotAndOutlastsTheServer) {
  const std::string id = succeed("POST " + plan, "{}")["plan-id"].as_string();
  append(30);
  start();
  EXPECT_EQ(tasks_in(succeed("GET " + plan + "/" + id)).size(), 2);
  EXPECT_EQ(tasks_in(succeed("POST " + plan, "{}")).size(), 3);
}

TEST_F(Plans, ThePagesTogetherAreThePlan) {
  for (const int version : {2, 3}) {
    create_paged_table(version);
    const TableState table = backend->tables.load("db.t")->state;
    const auto expected =
        described(plan_files(table, {.snapshot = table.metadata->current_snapshot()}).tasks);
    ASSERT_EQ(expected.size(), 12);
    for (const size_t size : {1, 5, 12}) {
      options.tasks_per_page = size;
      start();
      EXPECT_EQ(strings_of(succeed("POST " + plan), "plan-tasks").size(), 11 / size);
      EXPECT_EQ(described(whole_plan("{}")), expected);
    }
  }
}

TEST_F(Plans, APageReadsOnlyTheManifestsOfItsFilesAndTheirDeletes) {
  create_paged_table(3);
  const std::string last = strings_of(succeed("POST " + plan, "{}"), "plan-tasks").back();
  const auto expected = described(tasks_in(succeed(fetch, page_request(last))));
  ASSERT_EQ(expected.size(), 2);
  const TableState table = backend->tables.load("db.t")->state;
  size_t unneeded = 0;
  const std::vector<ManifestFile> manifests = load_manifests(table, *table.metadata->current_snapshot());
  for (const ManifestFile& manifest : manifests) {
    std::filesystem::rename(manifest.path, manifest.path + ".away");
    start();
    if (ask(fetch, page_request(last)).status == 200) ++unneeded;
    std::filesystem::rename(manifest.path + ".away", manifest.path);
  }
  EXPECT_GE(manifests.size(), 5);
  EXPECT_GE(unneeded, manifests.size() - 2);
}

TEST_F(Plans, ALongFilterMakesShortPagesAndFewPlanTasks) {
  create_paged_table(2);
  options.tasks_per_page = 10'000;
  start();
  const std::string request =
      formatted(R"({{"filter":{{"type":"true","padding":"{}"}}}})", std::string(6 << 20, 'x'));
  const Json first = succeed("POST " + plan, request);
  EXPECT_EQ(tasks_in(first).size(), 2);
  const std::vector<std::string> later = strings_of(first, "plan-tasks");
  ASSERT_EQ(later.size(), 3);
  // The last stands for the six files that are left.
  const Json rest = succeed(fetch, page_request(later.back()));
  EXPECT_EQ(tasks_in(rest).size(), 2);
  EXPECT_EQ(strings_of(rest, "plan-tasks").size(), 2);
}

TEST_F(Plans, APlanKeepsItsSchemaAndEndsWithItsSnapshotOrTable) {
  options.tasks_per_page = 1;
  start();
  const Json first = succeed("POST " + plan, R"({"filter":{"type":"gt","term":"id","value":0}})");
  const std::string next = page_request(strings_of(first, "plan-tasks").at(0));
  const auto change = [&](const std::string& updates) {
    succeed("POST /v1/namespaces/db/tables/t", formatted(R"({{"requirements":[],"updates":[{}]}})", updates));
  };
  change(R"({"action":"add-schema","schema":{"type":"struct","fields":[{"id":1,"name":"old","type":"long",)"
         R"("required":false},{"id":2,"name":"id","type":"string","required":false}]}},)"
         R"({"action":"set-current-schema","schema-id":-1})");
  EXPECT_EQ(tasks_in(succeed(fetch, next)).size(), 1);

  const int64_t planned = backend->tables.load("db.t")->state.metadata->current_snapshot()->snapshot_id;
  open_catalog(options.catalog).load_table("db.t").delete_rows(col("old") == 1);
  change(formatted(R"({{"action":"remove-snapshots","snapshot-ids":[{}]}})", planned));
  EXPECT_THAT(ask(fetch, next), is_refusal(404, "NoSuchPlanTaskException"));
  succeed("DELETE /v1/namespaces/db/tables/t");
  create_table("t");
  EXPECT_THAT(ask(fetch, next), is_refusal(404, "another table"));
}

TEST_F(Plans, JavasNumbersForDatesAndTimestampsSkipFiles) {
  const Schema schema{.fields = {{1, "day", types::date()},
                                 {2, "at", types::timestamptz()},
                                 {3, "ns", types::timestamp_ns()}}};
  const auto passes = [&](const std::string& column, const std::string& literal, int64_t value) {
    const JsonDocument json(formatted(R"({{"type":"gt-eq","term":"{}","value":{}}})", column, literal));
    return may_match(filter_from_json(json.root(), schema),
                     [&](const Filter&) { return ValueRange{value, value, false, false}; });
  };
  EXPECT_TRUE(passes("day", "20454", 20454));
  EXPECT_FALSE(passes("day", "20454", 20453));
  EXPECT_FALSE(passes("day", R"("2026-01-01")", 20453));
  EXPECT_TRUE(passes("at", "1767225600000000", 1767225600000000));
  EXPECT_FALSE(passes("at", "1767225600000000", 1767225599999999));
  EXPECT_TRUE(passes("ns", "1767225600000000", 0));
}

TEST_F(Plans, TheTableOrTheServerMayDemandThem) {
  const auto mode = [&] {
    return string_or_empty(succeed("GET /v1/namespaces/db/tables/t")["config"], "scan-planning-mode");
  };
  EXPECT_EQ(mode(), "");
  options.catalog.properties["scan-planning-mode"] = "server";
  start();
  EXPECT_EQ(mode(), "server");
  succeed(
      "POST /v1/namespaces/db/tables/t",
      R"({"requirements":[],"updates":[{"action":"set-properties","updates":{"scan-planning-mode":"CLIENT"}}]})");
  EXPECT_EQ(mode(), "client");
  options.catalog.properties["scan-planning-mode"] = "remote";
  EXPECT_THROW(start(), InvalidInputError);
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
