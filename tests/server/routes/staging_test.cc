// Tables that are staged before they are committed, as in other engines' CREATE TABLE AS.
#include <filesystem>

#include "server/served_catalog.h"

namespace bergy::server {
namespace {

class Staging : public ServedCatalog {
 protected:
  void SetUp() override {
    start();
    succeed("POST /v1/namespaces", R"({"namespace":["db"]})");
  }

  Json stage(const std::string& name, const std::string& more = "") {
    return succeed(
        "POST /v1/namespaces/db/tables",
        formatted(R"({{"name":"{}","stage-create":true,"schema":{}{}}})", name, kSchema, more))["metadata"];
  }
  std::string staged_folder(const std::string& name) { return stage(name)["location"].as_string(); }
  std::string namespace_location(const std::string& path) {
    return succeed("GET /v1/namespaces/" + path)["properties"]["location"].as_string();
  }
  void let_a_day_pass() {
    const auto& database = backend->parts.database;
    database->transact(
        [&] { database->execute("UPDATE bergy_staged_folders SET staged_ms = staged_ms - 86400001", {}); },
        catalog::Database::Exclusion::kAllWriters);
  }

  /// TrinoRestCatalog's defaultTableLocation and newCreateTableTransaction. Gives the commit that Java's
  /// RESTSessionCatalog makes of the reply, with a first snapshot.
  std::string begin_as_trino(const std::string& suffix) {
    EXPECT_EQ(ask("HEAD /v1/namespaces/db").status, 204);
    const Json table =
        stage("t", formatted(R"(,"location":"{}/t-{}","partition-spec":{{"spec-id":0,"fields":[]}},)"
                             R"("write-order":{{"order-id":0,"fields":[]}},)"
                             R"("properties":{{"format-version":"2","write.format.default":"PARQUET"}})",
                             namespace_location("db"), suffix));
    return formatted(
        R"({{"requirements":[{{"type":"assert-create"}}],"updates":[{{"action":"assign-uuid","uuid":{0}}},)"
        R"({{"action":"upgrade-format-version","format-version":2}},)"
        R"({{"action":"add-schema","schema":{1},"last-column-id":1}},{{"action":"set-current-schema","schema-id":-1}},)"
        R"({{"action":"add-spec","spec":{{"spec-id":0,"fields":[]}}}},{{"action":"set-default-spec","spec-id":-1}},)"
        R"({{"action":"add-sort-order","sort-order":{{"order-id":0,"fields":[]}}}},)"
        R"({{"action":"set-default-sort-order","sort-order-id":-1}},{{"action":"set-location","location":"{2}"}},)"
        R"({{"action":"set-properties","updates":{3}}},{{"action":"add-snapshot","snapshot":{{"sequence-number":1,)"
        R"("snapshot-id":7,"timestamp-ms":1,"summary":{{"operation":"append","trino_query_id":"q"}},)"
        R"("manifest-list":"{2}/metadata/snap-7.avro","schema-id":0}}}},)"
        R"({{"action":"set-snapshot-ref","ref-name":"main","snapshot-id":7,"type":"branch"}}]}})",
        table["table-uuid"].to_text(), table["schemas"].items().at(0).to_text(), table["location"].as_view(),
        table["properties"].to_text());
  }
};

TEST_F(Staging, TrinosTableAppearsOnlyWithItsRows) {
  const std::string commit = begin_as_trino("0f3a");
  const std::string rival = begin_as_trino("77c1");
  // Trino refuses a location that holds a file.
  EXPECT_THAT(folder.files(".json"), testing::IsEmpty());
  EXPECT_EQ(ask("HEAD /v1/namespaces/db/tables/t").status, 404);
  succeed("POST /v1/namespaces/db/tables/t", commit);
  EXPECT_EQ(ask("POST /v1/namespaces/db/tables/t", rival).status, 409);
  const Json table = succeed("GET /v1/namespaces/db/tables/t")["metadata"];
  EXPECT_EQ(table["current-snapshot-id"].as_int64(), 7);
  EXPECT_EQ(table["location"].as_string(), folder / "db/t-0f3a");
}

TEST_F(Staging, ANamespacesLocationIsWhereItsTablesGo) {
  succeed("POST /v1/namespaces", R"({"namespace":["db","a b"]})");
  succeed("POST /v1/namespaces",
          formatted(R"({{"namespace":["own"],"properties":{{"location":"{}"}}}})", folder / "elsewhere"));
  EXPECT_EQ(namespace_location("own"), folder / "elsewhere");
  for (const std::string path : {"db", "db%1Fa+b", "own"}) {
    const std::string expected = namespace_location(path) + "/t";
    const Json table = succeed(formatted("POST /v1/namespaces/{}/tables", path),
                               formatted(R"({{"name":"t","schema":{}}})", kSchema));
    EXPECT_EQ(table["metadata"]["location"].as_string(), expected);
  }
}

TEST_F(Staging, ALocationThatIsOnlySentBackIsNotStored) {
  succeed("POST /v1/namespaces/db/properties",
          formatted(R"({{"updates":{{"location":"{}","k":"v"}}}})", namespace_location("db")));
  EXPECT_EQ(backend->pointers->find_namespace("db"), (Properties{{"k", "v"}}));
}

TEST_F(Staging, AFolderIsMadeAndServesEachAttemptWhileItIsEmpty) {
  EXPECT_EQ(staged_folder("t"), folder / "db/t");
  EXPECT_TRUE(std::filesystem::is_directory(folder / "db/t/metadata"));
  EXPECT_TRUE(std::filesystem::create_directory(folder / "db/t/data"));
  start();
  EXPECT_EQ(staged_folder("t"), folder / "db/t");
  test::write_file(folder / "db/t/data/0.parquet", "rows");
  const std::string second = staged_folder("t");
  EXPECT_NE(second, folder / "db/t");
  EXPECT_EQ(staged_folder("t"), second);
  create_table("t");
  EXPECT_EQ(succeed("GET /v1/namespaces/db/tables/t")["metadata"]["location"].as_string(), second);
}

TEST_F(Staging, OnlyOurOwnOldAndEmptyFoldersAreRemoved) {
  std::filesystem::create_directories(staged_folder("empty") + "/data/p=1");
  test::write_file(staged_folder("written") + "/0.parquet", "rows");
  std::filesystem::create_directories(folder / "theirs/inner");
  std::filesystem::create_directory_symlink(folder / "theirs", staged_folder("linked") + "/data");
  std::filesystem::create_directory(folder / "db/given");
  stage("given", formatted(R"(,"location":"{}")", folder / "db/given"));
  stage("again");
  let_a_day_pass();
  stage("again");
  stage("young");
  EXPECT_FALSE(std::filesystem::exists(folder / "db/empty"));
  for (const char* kept : {"db/written/0.parquet", "theirs/inner", "db/given", "db/again", "db/young"})
    EXPECT_TRUE(std::filesystem::exists(folder / kept)) << kept;
  EXPECT_EQ(backend->parts.database->query("SELECT 1 FROM bergy_staged_folders", {}).size(), 2);
}

}  // namespace
}  // namespace bergy::server
