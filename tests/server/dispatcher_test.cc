// What all routes share: paths, bodies, origins, pages and idempotency keys.
#include "server/served_catalog.h"

namespace bergy::server {
namespace {

using Dispatching = ServedCatalog;

TEST_F(Dispatching, NamesAreDecodedAfterThePathIsSplit) {
  succeed("POST /v1/namespaces", R"({"namespace":["a b"]})");
  EXPECT_EQ(succeed("GET /v1/namespaces/a+%62")["namespace"].to_text(), R"(["a b"])");
  EXPECT_THAT(ask("GET /v1/namespaces/a%2Ftables"), is_refusal(404, "Namespace does not exist"));
  for (const std::string name : {"%", "a%4", "%zz%41"})
    EXPECT_THAT(ask("GET /v1/namespaces/" + name), is_refusal(400, "two hexadecimal digits"));
  EXPECT_THAT(ask("GET /v1/namespaces/%00"), is_refusal(400, "without NUL"));
  EXPECT_THAT(ask("GET /v2"), is_refusal(404, "no such route"));
  EXPECT_THAT(ask("PUT /v1/namespaces"), is_refusal(405, "method"));
}

TEST_F(Dispatching, ABodyOfTheWrongShapeIsABadRequest) {
  EXPECT_THAT(ask("POST /v1/namespaces", "{}"), is_refusal(400, "'namespace' is missing"));
  EXPECT_THAT(ask("POST /v1/namespaces", std::string(300, '[') + std::string(300, ']')),
              is_refusal(400, "256 deep at most"));
}

TEST_F(Dispatching, OtherHostsAndOriginsAreKeptOut) {
  EXPECT_THAT(ask("GET /v1/config", "", {{"host", "example.test"}}), is_refusal(403, "Host"));
  EXPECT_THAT(ask("GET /v1/config", "", {{"origin", "http://example.test"}}), is_refusal(403, "origin"));
}

TEST_F(Dispatching, ListsComeInPages) {
  for (const char* name : {"a", "b", "c"}) create_table(name);
  const std::string line = "GET /v1/namespaces/db/tables?pageSize=2&pageToken=";
  const Json last = succeed(line + succeed(line)["next-page-token"].as_string());
  EXPECT_EQ(last.to_text(), R"({"identifiers":[{"namespace":["db"],"name":"c"}],"next-page-token":null})");
  EXPECT_THAT(ask(line + "!"), is_refusal(400, "pageToken"));
}

TEST_F(Dispatching, AChangeWithAnIdempotencyKeyIsMadeOnce) {
  create_table("t");
  const Properties key{{"idempotency-key", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"}};
  EXPECT_EQ(ask("DELETE /v1/namespaces/db/tables/t", "", key).status, 204);
  create_table("t");
  EXPECT_EQ(ask("DELETE /v1/namespaces/db/tables/t", "", key).status, 204);
  EXPECT_EQ(ask("HEAD /v1/namespaces/db/tables/t").status, 204);
}

}  // namespace
}  // namespace bergy::server
