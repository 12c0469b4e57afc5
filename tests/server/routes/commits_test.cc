// Commits to tables, also when another replica has moved them.
#include "server/served_catalog.h"

namespace bergy::server {
namespace {

class Commits : public ServedCatalog {
 protected:
  static constexpr const char* kTable = "/v1/namespaces/db/tables/t";

  static std::string setting(const std::string& key, const std::string& requirement = "",
                             const std::string& table = "t") {
    return formatted(R"({{"identifier":{{"namespace":["db"],"name":"{}"}},"requirements":[{}],)"
                     R"("updates":[{{"action":"set-properties","updates":{{"{}":"1"}}}}]}})",
                     table, requirement, key);
  }
  Response commit(const std::string& body) { return ask(formatted("POST {}", kTable), body); }
  void commit_at_another_replica(const std::string& body) {
    Backend replica(options);
    ASSERT_EQ(Dispatcher(replica).answer({"POST", kTable, {{"host", "localhost"}}, body}).status, 200);
  }
  Properties properties() {
    return succeed(formatted("GET {}", kTable))["metadata"]["properties"].as_properties();
  }

  const std::string first_schema = R"({"type":"assert-current-schema-id","current-schema-id":0})";
  const std::string second_schema = R"({"type":"assert-current-schema-id","current-schema-id":1})";
  const std::string rename_column =
      R"({"requirements":[],"updates":[{"action":"add-schema","schema":{"type":"struct","fields":[)"
      R"({"id":1,"name":"key","type":"long","required":false}]}},{"action":"set-current-schema","schema-id":-1}]})";
};

TEST_F(Commits, ASwapLostToAReplicaIsRepeated) {
  create_table("t");
  commit_at_another_replica(setting("theirs"));
  EXPECT_EQ(commit(setting("ours", first_schema)).status, 200);
  EXPECT_THAT(properties(), testing::IsSupersetOf(Properties{{"theirs", "1"}, {"ours", "1"}}));
}

TEST_F(Commits, ARequirementIsNotMetByTheCachedVersion) {
  create_table("t");
  commit_at_another_replica(rename_column);
  EXPECT_THAT(commit(setting("ours", first_schema)), is_refusal(409, "CommitFailedException"));
  EXPECT_FALSE(properties().contains("ours"));
}

TEST_F(Commits, ARequirementIsNotFailedByTheCachedVersion) {
  create_table("t");
  commit_at_another_replica(rename_column);
  EXPECT_EQ(commit(setting("ours", second_schema)).status, 200);
}

TEST_F(Commits, ATransactionLandsWholeOrNotAtAll) {
  create_table("t");
  create_table("u");
  const auto both = [&](const std::string& requirement) {
    return ask("POST /v1/transactions/commit",
               formatted(R"({{"table-changes":[{},{}]}})", setting("k"), setting("k", requirement, "u")));
  };
  EXPECT_EQ(both(second_schema).status, 409);
  EXPECT_EQ(both(R"({"type":"assert-create"})").status, 409);
  EXPECT_FALSE(properties().contains("k"));
  EXPECT_EQ(both(first_schema).status, 204);
  EXPECT_TRUE(properties().contains("k"));
}

TEST_F(Commits, ATableStaysInTheWarehouse) {
  create_table("t");
  const test::TempDir elsewhere;
  EXPECT_THAT(
      commit(formatted(R"({{"requirements":[],"updates":[{{"action":"set-location","location":"{}"}}]}})",
                       elsewhere.path())),
      is_refusal(403, elsewhere.path()));
  EXPECT_TRUE(elsewhere.files().empty());
}

}  // namespace
}  // namespace bergy::server
