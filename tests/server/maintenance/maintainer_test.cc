// What the server's maintenance does, whom it waits for, and what it tells of itself.
#include "server/maintenance/maintainer.h"

#include <filesystem>

#include "base/time/clock.h"
#include "bergy/tools/copy.h"
#include "bergy/tools/maintain.h"
#include "bergy/tools/status.h"
#include "server/served_catalog.h"
#include "support/id_rows.h"

namespace bergy::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Maintained : public ServedCatalog {
 protected:
  void SetUp() override {
    options.maintenance.is_enabled = true;
    start();
    direct.create_namespace("db");
  }

  /// Past the server.
  void fill(const std::string& name, int64_t files = 8, const Properties& properties = {}) {
    Table table = direct.create_table_if_not_exists(
        name, {.schema = {{{.name = "id", .type = types::int64()}}}, .properties = properties});
    for (int64_t id = 0; id < files; ++id) table.append(test::rows_of({id, id + 100}));
  }
  int64_t files_after_upkeep(const std::string& name) {
    backend->maintainer->catch_up();
    return measure_health(state_of(direct.load_table(name))).data_files;
  }
  void execute(const std::string& sql) {
    backend->parts.database->transact([&] { backend->parts.database->execute(sql, {}); },
                                      catalog::Database::Exclusion::kAllWriters);
  }
  /// As the database's rows tell it.
  void pass_minutes(int64_t minutes) {
    execute(
        formatted("UPDATE bergy_maintenance_clients SET since_ms = since_ms - {0}, seen_ms = seen_ms - {0}",
                  minutes * 60'000));
    execute("UPDATE bergy_maintenance_tables SET due_ms = 0");
  }
  std::vector<std::string> listed(const std::string& route, const std::string& list,
                                  const std::string& member) {
    std::vector<std::string> values;
    for (const Json item : succeed("GET /v1/bergy/" + route)[list].items())
      values.push_back(item[member].as_string());
    return values;
  }

  std::vector<std::string> held_back(const std::string& table) {
    return strings_of(succeed("GET /v1/bergy/status?namespace=db&table=" + table)["tables"].items().at(0),
                      "held-back");
  }

  Catalog direct = open_catalog(options.catalog);
};

TEST_F(Maintained, ATableIsMergedAndKeepsItsHistoryAndStrayFilesUnlessAPolicySays) {
  fill("db.t", 8, {{"bergy.maintenance.keep-snapshots", "1"}});
  const std::string stray =
      direct.load_table("db.t").location() + "/data/00000-0-5f0e3c1a-7b2d-4e8f-9a6c-1d2e3f4a5b6c.parquet";
  test::write_file(stray, "rows");
  std::filesystem::last_write_time(stray,
                                   std::filesystem::file_time_type::clock::now() - std::chrono::days(30));
  options.maintenance.writer_timeout = {};
  start();
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
  EXPECT_EQ(test::ids_in(direct.load_table("db.t")).size(), 16U);
  EXPECT_THAT(listed("maintenance-runs", "runs", "reason"), ElementsAre("8 files can become 1"));
  EXPECT_THAT(backend->parts.database->first_column("SELECT outcome FROM bergy_maintenance_runs", {}),
              ElementsAre("done"));

  succeed("POST /v1/namespaces/db/properties",
          R"({"updates":{"bergy.maintenance.keep-history":"0s","bergy.maintenance.keep-orphans":"7d"}})");
  backend->maintainer->catch_up();
  EXPECT_LE(direct.load_table("db.t").snapshots().size(), 2U);
  EXPECT_FALSE(std::filesystem::exists(stray));
}

TEST_F(Maintained, APolicyThatCannotWorkIsRefused) {
  fill("db.t", 0);
  const std::string bad = R"({"bergy.maintenance.keep-history":"soon"})";
  for (const auto& [line, body] : Properties{
           {"POST /v1/namespaces", formatted(R"({{"namespace":["new"],"properties":{}}})", bad)},
           {"POST /v1/namespaces/db/properties", formatted(R"({{"updates":{}}})", bad)},
           {"POST /v1/namespaces/db/tables",
            formatted(R"({{"name":"u","schema":{},"properties":{}}})", kSchema, bad)},
           {"POST /v1/namespaces/db/tables/t",
            formatted(R"({{"requirements":[],"updates":[{{"action":"set-properties","updates":{}}}]}})",
                      bad)}})
    EXPECT_THAT(ask(line, body), is_refusal(400, "keep-history must be")) << line;
}

TEST_F(Maintained, ItWaitsForAClientOfAnotherReplicaThatMayBeWriting) {
  fill("db.t");
  Backend replica(options);
  ASSERT_EQ(Dispatcher(replica).answer({"GET", "/v1/namespaces/db/tables/t", {{"host", "localhost"}}}).status,
            200);
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
  EXPECT_THAT(held_back("t"), ElementsAre(HasSubstr("clients that may be writing")));
  pass_minutes(14);
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
  pass_minutes(4);
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
}

TEST_F(Maintained, AClientThatOnlyEverLoadsIsInTimeTakenForAReader) {
  fill("db.t");
  for (int minutes = 0; minutes < 20; minutes += 10) {
    start();
    succeed("GET /v1/namespaces/db/tables/t");
    EXPECT_EQ(files_after_upkeep("db.t"), 8);
    pass_minutes(10);
  }
  start();
  succeed("GET /v1/namespaces/db/tables/t");
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
}

TEST_F(Maintained, TwoWritersThatNeverRestTakeTurnsOnlyOnceWorkHasWaited) {
  Claims claims(backend->parts.database, backend->parts.name, std::chrono::minutes(15));
  const int64_t long_ago = now_ms() - (int64_t{16} * 60'000);
  const Occasion behind_merge{"a", 1};
  claims.note("db.t", "a", true);
  EXPECT_GT(claims.blocked_until("db.t", {}, long_ago), now_ms());
  EXPECT_EQ(claims.blocked_until("db.t", behind_merge, 0), 0);
  EXPECT_TRUE(claims.is_worth_pausing("db.t", behind_merge));
  EXPECT_FALSE(claims.is_worth_pausing("db.t", {"a"}));
  claims.note("db.t", "b", true);
  EXPECT_GT(claims.blocked_until("db.t", behind_merge, now_ms()), now_ms());
  EXPECT_EQ(claims.blocked_until("db.t", behind_merge, long_ago), 0);
  claims.note("db.t", "new", false);
  EXPECT_GT(claims.blocked_until("db.t", behind_merge, long_ago), now_ms());
}

TEST_F(Maintained, AGuardThatObjectsLeavesNothingOfTheWork) {
  fill("db.t");
  const std::vector<std::string> before = folder.files();
  const auto guarded = GuardedCatalogs(backend->parts, backend->confinement).with_guard([] {
    throw ConflictError("a client has come");
  });
  maintain::Survey survey({guarded, "db.t"}, {});
  EXPECT_THROW(maintain::carry_out(maintain::Remedy::kMergeSmallFiles, survey), ConflictError);
  EXPECT_THAT(folder.files(), testing::IsSubsetOf(before));
}

TEST_F(Maintained, ItSparesWhatAWriterPastTheServerIsChanging) {
  fill("db.t");
  direct.load_table("db.t").delete_rows("id = 1");
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
}

TEST_F(Maintained, ItLeavesMainWhereABranchCanBePublishedAndLeavesCopiesAlone) {
  fill("db.t");
  copy_table(direct, "db.t", direct, "db.copy");
  Table table = direct.load_table("db.t");
  table.manage_snapshots().create_branch("audit").commit();
  table.append(test::rows_of({7}), {.branch = "audit"});
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
  EXPECT_THAT(held_back("t"), ElementsAre(HasSubstr("fast-forwarded")));
  EXPECT_THAT(held_back("copy"), ElementsAre(HasSubstr("a copy")));
  EXPECT_FALSE(table_status(direct, "db.copy").is_maintenance_enabled);
  table.manage_snapshots().fast_forward("main", "audit").remove_branch("audit").commit();
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
  EXPECT_EQ(files_after_upkeep("db.copy"), 8);
  EXPECT_THAT(held_back("t"), IsEmpty());
}

TEST_F(Maintained, ARegisteredTableSaysWhyItIsLeftAloneUntilItIsHandedOver) {
  fill("db.t");
  const std::string uuid = state_of(direct.load_table("db.t")).metadata->table_uuid;
  direct.update_namespace_properties("db", {{"bergy.registered.t", uuid}});
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
  EXPECT_THAT(list_maintenance_runs(direct), IsEmpty());
  EXPECT_THAT(held_back("t"), ElementsAre(HasSubstr("UNSET PROPERTIES ('bergy.registered.t')")));
  EXPECT_EQ(table_status(direct, "db.t").held_back, held_back("t"));
  EXPECT_FALSE(table_status(direct, "db.t").is_maintenance_enabled);
  direct.update_namespace_properties("db", {}, {"bergy.registered.t"});
  EXPECT_THAT(held_back("t"), IsEmpty());
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
}

TEST_F(Maintained, RunsAndDamageGoWithATableAndNotWithItsName) {
  for (const char* name : {"db.a", "db.b"}) fill(name);
  std::filesystem::remove(direct.load_table("db.a").scan().plan_files().at(0).file.path);
  backend->maintainer->catch_up();
  direct.rename_table("db.a", "db.renamed");
  direct.drop_table("db.b");
  for (const char* name : {"db.a", "db.b"}) fill(name, 0);
  EXPECT_THAT(listed("status", "tables", "health"), ElementsAre("healthy", "healthy", "damaged"));
  EXPECT_THAT(listed("maintenance-runs", "runs", "name"), ElementsAre("renamed"));
  for (const std::string name : {"a", "b"}) {
    EXPECT_THAT(listed("maintenance-runs?namespace=db&table=" + name, "runs", "id"), IsEmpty());
    EXPECT_THAT(ask("GET /v1/bergy/status?namespace=db&table=" + name).body, HasSubstr(R"("last-run":null)"));
  }

  // The new table waits for no failure of the old one, which keeps its history.
  fill("db.a");
  direct.update_namespace_properties("db", {{"bergy.maintenance.keep-history", "0s"}});
  EXPECT_EQ(files_after_upkeep("db.a"), 1);
  options.maintenance.writer_timeout = {};
  start();
  pass_minutes(0);
  backend->maintainer->catch_up();
  EXPECT_EQ(direct.load_table("db.renamed").snapshots().size(), 8U);

  execute("UPDATE bergy_maintenance_runs SET time_ms = 0");
  Caretaker(*backend).tidy();
  EXPECT_THAT(
      backend->parts.database->first_column("SELECT DISTINCT table_identity FROM bergy_maintenance_runs", {}),
      testing::SizeIs(2));
  direct.create_namespace("other");
  direct.rename_table("db.renamed", "other.t");
  EXPECT_THAT(list_maintenance_runs(direct, "db"),
              testing::Each(testing::Field(&MaintenanceRun::outcome, "done")));
  EXPECT_EQ(list_maintenance_runs(direct, "other").back().outcome, "damaged");
}

TEST_F(Maintained, AKilledReplicasTableIsTakenOverOnceItsLeaseEnds) {
  fill("db.t");
  Ledger ledger(backend->parts.database, backend->parts.name);
  ASSERT_TRUE(ledger.lease("db.t", "killed", std::chrono::hours(1)));
  EXPECT_FALSE(ledger.lease("db.t", "another", std::chrono::hours(1)));
  EXPECT_EQ(files_after_upkeep("db.t"), 8);
  execute(formatted("UPDATE bergy_maintenance_tables SET lease_end_ms = {}", now_ms() - 1));
  EXPECT_EQ(files_after_upkeep("db.t"), 1);
  EXPECT_THAT(ledger.tables_to_look_at(NamespacePolicies(backend->parts).digest()), IsEmpty());
}

TEST_F(Maintained, ADamagedTableIsShownAndKeepsItsHistoryWhileTheOthersAreLookedAfter) {
  for (const char* name : {"db.a", "db.b", "db.c"}) fill(name);
  const std::string lost = direct.load_table("db.a").scan().plan_files().at(0).file.path;
  std::filesystem::rename(lost, lost + ".away");
  test::write_file(direct.load_table("db.b").metadata_location(), "{\xFF");
  EXPECT_EQ(files_after_upkeep("db.c"), 1);
  EXPECT_THAT(listed("status", "tables", "health"), ElementsAre("damaged", "damaged", "healthy"));
  EXPECT_THAT(ask("GET /metrics").body, HasSubstr("bergy_table_health{namespace=\"db\",table=\"a\"} 3\n"));

  direct.load_table("db.a").transaction().set_properties({{"bergy.maintenance.keep-history", "0s"}}).commit();
  options.maintenance.writer_timeout = {};
  start();
  backend->maintainer->catch_up();
  EXPECT_EQ(direct.load_table("db.a").snapshots().size(), 8U);
  std::filesystem::rename(lost + ".away", lost);
  start();
  pass_minutes(0);
  EXPECT_EQ(files_after_upkeep("db.a"), 1);
  EXPECT_THAT(listed("status?health=damaged", "tables", "name"), ElementsAre("b"));
}

TEST_F(Maintained, ItDoesNotReadAnotherTablesFilesIntoATable) {
  fill("db.secret", 1);
  fill("db.t");
  const ScanTask stolen = direct.load_table("db.secret").scan().plan_files().at(0);
  table::Transaction transaction(backend->catalog, "db.t", backend->catalog->load_table("db.t"));
  DataFile file = stolen.file;
  file.data_sequence_number = file.file_sequence_number = std::nullopt;
  transaction.apply({.added_files = {file}, .owns_added_files = false});
  transaction.commit();
  EXPECT_EQ(files_after_upkeep("db.t"), 9);
  EXPECT_THAT(listed("maintenance-runs", "runs", "result"),
              ElementsAre(HasSubstr("in the folder of another table")));
}

TEST_F(Maintained, ItsRoutesComeInPagesAndKeepSoManyRuns) {
  for (const char* name : {"db.a", "db.b", "db.c"}) fill(name, 0);
  catalog::RunLog log(backend->parts.database, backend->parts.name);
  for (int64_t time = 1; time <= catalog::RunLog::kRunsOfATable + 2; ++time) {
    MaintenanceRun run{.name = "db.b", .reason = std::to_string(time), .started_ms = time};
    log.add(catalog::lasting_identity(*state_of(direct.load_table("db.b")).metadata), run);
  }
  std::string token = succeed("GET /v1/bergy/status?pageSize=2")["next-page-token"].as_string();
  EXPECT_THAT(listed("status?pageToken=" + token, "tables", "name"), ElementsAre("c"));
  EXPECT_EQ(succeed("GET /v1/bergy/status?namespace=db&table=b")["tables"]
                .items()
                .at(0)["last-run"]["reason"]
                .as_string(),
            "102");
  token = succeed("GET /v1/bergy/maintenance-runs?pageSize=98")["next-page-token"].as_string();
  EXPECT_THAT(listed("maintenance-runs?pageToken=" + token, "runs", "reason"), ElementsAre("4", "3"));
  EXPECT_THAT(listed("maintenance-runs?namespace=db&table=a", "runs", "reason"), IsEmpty());
  EXPECT_EQ(ask("GET /v1/bergy/status?health=fine").status, 400);
  EXPECT_EQ(ask("GET /v1/bergy/maintenance-runs?table=a").status, 400);
}

}  // namespace
}  // namespace bergy::server
