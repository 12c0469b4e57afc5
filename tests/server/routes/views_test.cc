// The protocol's requests that create and change a view.
#include "server/served_catalog.h"

namespace bergy::server {
namespace {

class ServedViews : public ServedCatalog {
 protected:
  void SetUp() override {
    start();
    succeed("POST /v1/namespaces", R"({"namespace":["db"]})");
    succeed("POST /v1/namespaces/db/views",
            formatted(R"({{"name":"v","schema":{},"view-version":{}}})", kSchema, version(7, {"spark"})));
  }

  static std::string version(int time, std::vector<std::string> dialects, int schema = -1) {
    for (std::string& dialect : dialects)
      dialect = formatted(R"({{"type":"sql","sql":"SELECT 1","dialect":"{}"}})", dialect);
    return formatted(
        R"({{"version-id":1,"schema-id":{},"timestamp-ms":{},"summary":{{}},"default-namespace":["db"],"representations":[{}]}})",
        schema, time, join(dialects, ","));
  }
  static std::string adding(const std::string& version) {
    return R"({"action":"add-view-version","view-version":)" + version + "}";
  }
  Response change(const std::string& updates, const std::string& requirements = "") {
    return ask("POST /v1/namespaces/db/views/v",
               formatted(R"({{"requirements":[{}],"updates":[{}]}})", requirements, updates));
  }
  Json metadata() { return succeed("GET /v1/namespaces/db/views/v")["metadata"]; }
};

TEST_F(ServedViews, MinusOneStandsForWhatTheRequestAdded) {
  EXPECT_EQ(
      change(
          formatted(
              R"({{"action":"add-schema","schema":{}}},{},{{"action":"set-current-view-version","view-version-id":-1}})",
              kSchema, adding(version(9, {"spark", "trino"}))))
          .status,
      200);
  EXPECT_EQ(metadata()["current-version-id"].as_int32(), 2);
  EXPECT_EQ(metadata()["schemas"].items().size(), 1);
  EXPECT_EQ(metadata()["version-log"].items().at(0)["timestamp-ms"].as_int64(), 7);
  EXPECT_EQ(metadata()["version-log"].items().at(1)["timestamp-ms"].as_int64(), 9);
}

TEST_F(ServedViews, AClientsOwnIdStandsForWhatItAdded) {
  const std::string to_first = R"(,{"action":"set-current-view-version","view-version-id":1})";
  EXPECT_EQ(change(adding(version(9, {"spark", "trino"}, 0)) + to_first).status, 200);
  EXPECT_EQ(metadata()["current-version-id"].as_int32(), 2);
}

TEST_F(ServedViews, AVersionThatDiffersOnlyOutsideItsSqlIsKept) {
  std::string other = version(9, {"spark"}, 0);
  other.insert(other.size() - 2, R"(,{"type":"substrait","plan":"x"})");
  EXPECT_EQ(change(adding(other)).status, 200);
  EXPECT_THAT(metadata()["versions"].to_text(), testing::HasSubstr("substrait"));
}

TEST_F(ServedViews, AnotherEnginesQueryIsDroppedOnlyIfAllowed) {
  const std::string replace =
      adding(version(9, {"trino"}, 0)) + R"(,{"action":"set-current-view-version","view-version-id":-1})";
  EXPECT_THAT(change(replace), is_refusal(400, "query for spark"));
  EXPECT_EQ(
      change(replace + R"(,{"action":"set-properties","updates":{"replace.drop-dialect.allowed":"true"}})")
          .status,
      200);
}

// Trino's CREATE OR REPLACE VIEW names a new folder each time.
TEST_F(ServedViews, AViewMovesOnlyToAFreeFolder) {
  create_table("t");
  const auto move_to = [&](const std::string& name) {
    return change(formatted(R"({{"action":"set-location","location":"{}"}})", folder / name));
  };
  EXPECT_THAT(move_to("db/t"), is_refusal(403, "overlaps"));
  EXPECT_EQ(move_to("db/v-5f1c").status, 200);
  EXPECT_THAT(succeed("GET /v1/namespaces/db/views/v")["metadata-location"].as_string(),
              testing::StartsWith(folder / "db/v-5f1c/metadata/"));
}

TEST_F(ServedViews, ABadUpdateChangesNothing) {
  const std::string before = metadata().to_text();
  EXPECT_THAT(change(adding(version(9, {"a", "A"}, 0))), is_refusal(400, "IllegalArgumentException"));
  EXPECT_EQ(change(adding(version(9, {"a"}, 5))).status, 400);
  EXPECT_THAT(change(R"({"action":"set-current-view-version","view-version-id":5})"),
              is_refusal(400, "no version 5"));
  EXPECT_THAT(change(R"({"action":"assign-uuid","uuid":"x"})"), is_refusal(400, "cannot change"));
  EXPECT_THAT(change(R"({"action":"fly"})"), is_refusal(400, "no view update called 'fly'"));
  EXPECT_THAT(change("", R"({"type":"assert-view-uuid","uuid":"x"})"),
              is_refusal(409, "UUID does not match"));
  EXPECT_THAT(
      ask("POST /v1/namespaces/db/views/v", R"({"identifier":{"namespace":["db"],"name":"w"},"updates":[]})"),
      is_refusal(400, "not that of the path"));
  EXPECT_EQ(metadata().to_text(), before);
}

}  // namespace
}  // namespace bergy::server
