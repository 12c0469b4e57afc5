// Every route against every kind of grant, and what becomes of a table's grants.
#include "cloud/jwt.h"
#include "server/team/team_fixture.h"
#include "support/rsa_key.h"
#include "support/stand_in.h"

namespace bergy::server {
namespace {

using testing::HasSubstr;
using testing::Not;

/// What a route asks of its caller, in the namespace `db` and for its table `t` or its view `v`.
struct Need {
  enum class On : uint8_t { kNothing, kToken, kAnyGrantInside, kAnyGrant, kObject, kNamespace, kEverything };
  On on = On::kNothing;
  Right right = Right::kRead;
  std::string body = "{}";
};
using On = Need::On;

const std::string kTablePath = "/v1/namespaces/{namespace}/tables/{table}";
const std::string kViewPath = "/v1/namespaces/{namespace}/views/{view}";
const std::string kMoveBody =
    R"({"source":{"namespace":["db"],"name":"none"},"destination":{"namespace":["db"],"name":"x"}})";

/// A route that is added to the server must be added here, unless it only reads the table in its path.
const std::map<std::string, Need> kNeeds{
    {"GET /", {}},
    {"GET /assets/{file}", {}},
    {"GET /health", {}},
    {"GET /ready", {}},
    {"POST /v1/oauth/tokens", {}},
    {"GET /v1/config", {On::kToken}},
    {"GET /metrics", {On::kToken}},
    {"GET /v1/bergy/whoami", {On::kToken}},
    {"GET /explorer/whoami", {On::kToken}},
    {"GET /v1/namespaces", {On::kToken}},
    {"GET /v1/bergy/dropped-tables", {On::kToken}},
    {"GET /v1/bergy/status", {On::kToken}},
    {"GET /v1/bergy/maintenance-runs", {On::kToken}},
    {"GET /v1/bergy/access", {On::kAnyGrant, Right::kAdmin}},
    {"POST /v1/bergy/access",
     {On::kEverything, Right::kAdmin, R"({"action":"remove-client","principal":"none"})"}},
    {"POST /v1/namespaces", {On::kNamespace, Right::kAdmin, R"({"namespace":["db"]})"}},
    {"GET /v1/namespaces/{namespace}", {On::kNamespace}},
    {"HEAD /v1/namespaces/{namespace}", {On::kAnyGrantInside}},
    {"DELETE /v1/namespaces/{namespace}", {On::kNamespace, Right::kAdmin}},
    {"POST /v1/namespaces/{namespace}/properties", {On::kNamespace, Right::kAdmin}},
    {"GET /v1/namespaces/{namespace}/tables", {On::kAnyGrantInside}},
    {"GET /v1/namespaces/{namespace}/views", {On::kAnyGrantInside}},
    {"POST /v1/namespaces/{namespace}/tables", {On::kNamespace, Right::kWrite}},
    {"POST /v1/namespaces/{namespace}/views", {On::kNamespace, Right::kWrite}},
    {"POST /v1/namespaces/{namespace}/register", {On::kNamespace, Right::kAdmin}},
    {"POST /v1/namespaces/{namespace}/register-view", {On::kNamespace, Right::kAdmin}},
    {"POST /v1/tables/rename", {On::kNamespace, Right::kWrite, kMoveBody}},
    {"POST /v1/views/rename", {On::kNamespace, Right::kWrite, kMoveBody}},
    {"POST /v1/bergy/undrop", {On::kNamespace, Right::kWrite, kMoveBody}},
    {"POST /v1/transactions/commit",
     {On::kObject, Right::kWrite, R"({"table-changes":[{"identifier":{"namespace":["db"],"name":"t"}}]})"}},
    {"POST " + kTablePath, {On::kObject, Right::kWrite}},
    {"POST " + kViewPath, {On::kObject, Right::kWrite}},
    {"DELETE " + kTablePath, {On::kNamespace, Right::kWrite}},
    {"DELETE " + kViewPath, {On::kNamespace, Right::kWrite}},
    {"POST " + kTablePath + "/metrics", {On::kObject}},
    {"POST " + kTablePath + "/sign", {On::kObject}},
    {"POST " + kTablePath + "/plan", {On::kObject}},
    {"POST " + kTablePath + "/tasks", {On::kObject}},
    {"DELETE " + kTablePath + "/plan/{plan-id}", {On::kObject}},
};

std::optional<Need> need_of(const Route& route) {
  if (const auto known = kNeeds.find(formatted("{} {}", route.method, route.path)); known != kNeeds.end())
    return known->second;
  const bool names_object = route.path.find("{table}") != std::string_view::npos ||
                            route.path.find("{view}") != std::string_view::npos;
  if (names_object && (route.method == "GET" || route.method == "HEAD")) return Need{On::kObject};
  return std::nullopt;
}

bool is_enough(const Grant& held, const Need& need, const std::string& object) {
  const bool is_in_db = held.scope.levels.empty() || held.scope == Namespace("db");
  if (need.on <= On::kToken) return true;
  if (held.right < need.right) return false;
  if (need.on == On::kAnyGrant) return true;
  if (need.on == On::kAnyGrantInside) return is_in_db || held.scope == Namespace("db.below");
  if (need.on == On::kEverything) return held.scope.levels.empty();
  return is_in_db && (!held.is_on_object() || (need.on == On::kObject && held.object == object));
}

class Granting : public Team {
 protected:
  void SetUp() override {
    options.oidc_issuer = provider.url();
    options.oidc_audience = "lake";
    Team::SetUp();
    for (const char* name : {"t", "t2"}) create_table(name);
    succeed("POST /v1/namespaces/db/views",
            formatted(
                R"({{"name":"v","schema":{},"view-version":{{"version-id":1,"schema-id":0,"timestamp-ms":1,)"
                R"("summary":{{}},"default-namespace":["db"],"representations":)"
                R"([{{"type":"sql","sql":"SELECT 1","dialect":"spark"}}]}}}})",
                kSchema));
  }

  std::string token_in_group(const std::string& group) {
    return cloud::sign_rs256({{"iss", provider.url()}, {"aud", "lake"}, {"sub", "ada"}, {"groups", group}},
                             std::chrono::seconds(600), "k", key.pem);
  }

  /// Gives the token of a new caller, who has the grant directly, by a role, by a group, or by a group's
  /// role.
  std::string holder_of(Grant held, int way) {
    const std::string name = "p" + std::to_string(++holders);
    std::string bearer = way < 2 ? token_of_new(name) : token_in_group(name);
    held.principal = way < 2 ? name : "group:" + name;
    if (way % 2 == 1) {
      accounts().add_role(name);
      accounts().add_member(name, std::exchange(held.principal, "role:" + name));
    }
    grant(held);
    return bearer;
  }

  /// What a DELETE has removed is put back.
  int status_of(const std::string& bearer, const Route& route, const Need& need) {
    std::string path(route.path);
    for (const auto& [hole, value] : Properties{
             {"{namespace}", "db"}, {"{table}", "t"}, {"{view}", "v"}, {"{plan-id}", "x"}, {"{file}", "x"}}) {
      if (const size_t at = path.find(hole); at != std::string::npos) path.replace(at, hole.size(), value);
    }
    const Identifier object("db", route.path.ends_with("{view}") ? "v" : "t");
    const CatalogEntry entry = backend->pointers->find(object).value();
    const int status = ask_as(bearer, formatted("{} {}", route.method, path), need.body).status;
    if (!backend->pointers->find(object))
      backend->pointers->swap(std::array{PointerSwap{{object, entry.kind}, entry.metadata_location}});
    return status;
  }

  int load_as(const std::string& bearer, const std::string& table, const std::string& parent = "db") {
    return ask_as(bearer, formatted("GET /v1/namespaces/{}/tables/{}", parent, table)).status;
  }

  const test::RsaKey key;
  const test::StandIn provider{[this](test::Asked& asked) {
    return Response{.body = asked.path == "/keys"
                                ? key.key_set("k")
                                : formatted(R"({{"jwks_uri":"http://{}/keys"}})", asked.headers["host"])};
  }};
  int holders = 0;
};

TEST_F(Granting, EveryRouteAgainstEveryKindOfGrant) {
  options.catalog.properties["bergy.undrop.retention-ms"] = "0";
  start();
  std::vector<Grant> kinds;
  for (const Right right : {Right::kRead, Right::kWrite, Right::kAdmin}) {
    for (const Namespace& scope : std::vector<Namespace>{Namespace(), "db", "db.below", "d"})
      kinds.push_back({"", scope, right});
    for (const char* object : {"t", "t2", "v"}) kinds.push_back({"", "db", right, object});
  }
  std::vector<std::pair<Grant, std::string>> callers;
  for (const Grant& kind : kinds) {
    for (int way = 0; way < 4; ++way) callers.emplace_back(kind, holder_of(kind, way));
  }
  const std::string without_grants = token_of_new("nobody");

  for (const Route& route : dispatcher->routes()) {
    SCOPED_TRACE(formatted("{} {}", route.method, route.path));
    const std::optional<Need> need = need_of(route);
    ASSERT_TRUE(need) << "say in kNeeds what this route asks of its caller";
    EXPECT_EQ(status_of("", route, *need) == 401, need->on != On::kNothing);
    EXPECT_EQ(status_of(without_grants, route, *need) == 403, need->on > On::kToken);
    const std::string object = route.path.find("{view}") != std::string_view::npos ? "v" : "t";
    for (const auto& [held, bearer] : callers) {
      const int status = status_of(bearer, route, *need);
      EXPECT_EQ(status != 403, is_enough(held, *need, object))
          << to_string(held.right) << " on " << describe_scope(held);
      EXPECT_TRUE(status != 401 && status < 500) << status;
    }
  }
}

TEST_F(Granting, AGrantStaysWithItsTableAndPassesToNoOther) {
  const std::string ann = holder_of({"", "db", Right::kWrite, "t"}, 0);
  const std::string listing = ask_as(ann, "GET /v1/namespaces/db/tables").body;
  EXPECT_THAT(listing, testing::AllOf(HasSubstr(R"("t")"), Not(HasSubstr("t2"))));
  EXPECT_THAT(
      ask_as(ann, "POST /v1/namespaces/db/tables/t",
             formatted(
                 R"({{"requirements":[],"updates":[{{"action":"set-location","location":"{}/db/free"}}]}})",
                 folder.path())),
      is_refusal(403, "no write grant on db"));
  backend->catalog->rename_table("db.t", "db.u");
  backend->catalog->rename_table("db.t2", "db.t");
  EXPECT_EQ(load_as(ann, "u"), 200);
  EXPECT_EQ(load_as(ann, "t"), 403);

  succeed("DELETE /v1/namespaces/db/tables/u");
  create_table("u");
  EXPECT_EQ(load_as(ann, "u"), 403);
  EXPECT_EQ(succeed("GET /v1/bergy/dropped-tables")["dropped-tables"].items().size(), 1);
  EXPECT_EQ(ask_as(ann, "GET /v1/bergy/dropped-tables").body, R"({"dropped-tables":[]})");
  succeed("POST /v1/bergy/undrop",
          R"({"source":{"namespace":["db"],"name":"u"},"destination":{"namespace":["db"],"name":"back"}})");
  EXPECT_EQ(load_as(ann, "back"), 200);
  backend->catalog->rename_table("db.back", "default.back");
  EXPECT_EQ(load_as(ann, "back", "default"), 403);
}

TEST_F(Granting, AGrantThatWaitsGoesToTheFirstTableAlone) {
  const std::string ann = token_of_new("ann");
  EXPECT_THAT(grant({"ann", "db", Right::kRead, "later"}), HasSubstr("no table or view db.later yet"));
  EXPECT_THAT(grant({"ann", "none", Right::kRead}), HasSubstr("no namespace none yet"));
  create_table("later");
  succeed("DELETE /v1/namespaces/db/tables/later");
  create_table("later");
  EXPECT_EQ(load_as(ann, "later"), 403);
}

TEST_F(Granting, AnAdminGivesOnlyWhatIsTheirs) {
  const std::string of_table = holder_of({"", "db", Right::kAdmin, "t"}, 0);
  const std::string of_namespace = holder_of({"", "db", Right::kAdmin}, 0);
  const auto status = [&](const std::string& bearer, const std::string& members) {
    return ask_as(bearer, "POST /v1/bergy/access", formatted(R"({{"principal":"p1",{}}})", members)).status;
  };
  const std::string give = R"("action":"grant","right":"admin",)";
  EXPECT_EQ(status(of_table, give + R"("namespace":["db"],"table":"t")"), 200);
  for (const char* scope :
       {R"("namespace":["db"],"table":"t2")", R"("namespace":["db"],"table":"new")", R"("namespace":["db"])"})
    EXPECT_EQ(status(of_table, give + scope), 403) << scope;
  for (const char* scope : {R"("namespace":[])", R"("namespace":["d"])"})
    EXPECT_EQ(status(of_namespace, give + scope), 403);
  for (const char* scope :
       {R"("namespace":["db"],"table":"")", R"("namespace":["db"],"tabel":"t")", R"("namespace":[""])"})
    EXPECT_EQ(status(root, give + scope), 400) << scope;
  for (const char* action : {"add-client", "new-secret", "add-role", "add-member"})
    EXPECT_EQ(status(of_namespace, formatted(R"("action":"{}","role":"r")", action)), 403);
  EXPECT_THAT(ask_as(of_table, "GET /v1/bergy/access").body,
              testing::AllOf(HasSubstr("p1"), Not(HasSubstr("p2"))));
  EXPECT_THAT(ask_as(of_table, "GET /explorer/whoami").body,
              HasSubstr(R"("name":"p1","authenticated":true)"));

  options.requires_auth = false;
  start();
  EXPECT_THAT(ask("POST /v1/bergy/access", R"({"action":"add-client","principal":"x"})"),
              is_refusal(403, "--auth"));
  EXPECT_THAT(ask("GET /explorer/whoami").body, HasSubstr(R"("authenticated":false)"));
}

TEST_F(Granting, OnlyAnAdminLiftsATablesProtection) {
  const std::string writer = holder_of({"", "db", Right::kWrite}, 0);
  const auto protect = [&](const std::string& bearer, const char* value) {
    return ask_as(
               bearer, "POST /v1/namespaces/db/tables/t",
               formatted(
                   R"({{"requirements":[],"updates":[{{"action":"set-properties","updates":{{"bergy.protected":"{}"}}}}]}})",
                   value))
        .status;
  };
  EXPECT_EQ(protect(writer, "true"), 200);
  EXPECT_EQ(protect(writer, "false"), 403);
  EXPECT_THAT(ask("DELETE /v1/namespaces/db/tables/t?purgeRequested=true"),
              is_refusal(400, "it is protected"));
  EXPECT_EQ(protect(root, "false"), 200);
}

}  // namespace
}  // namespace bergy::server
