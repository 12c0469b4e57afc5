// The S3 credentials that come with a table, from a stand-in for STS.
#include <future>

#include "cloud/aws/session_policy.h"
#include "server/served_catalog.h"
#include "support/stand_in.h"

namespace bergy::server {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

constexpr const char* kLakeRole = "arn:aws:iam::123456789012:role/lake";
constexpr const char* kLakeKey = "arn:aws:kms:eu-west-1:123456789012:key/k1";

class Vending : public ServedCatalog {
 protected:
  void SetUp() override {
    options.sts_role = kLakeRole;
    options.allowed_roots = {"s3://lake"};
    options.catalog.properties = {{"s3.endpoint", sts.url()},
                                  {"s3.access-key-id", "own"},
                                  {"s3.secret-access-key", "own-secret"},
                                  {"s3.region", "eu-west-1"},
                                  {"s3.sse-kms-key-id", kLakeKey}};
    start();
    succeed("POST /v1/namespaces", R"({"namespace":["db"]})");
  }

  Response stage_in_s3() {
    return ask(
        "POST /v1/namespaces/db/tables",
        formatted(R"({{"name":"t","stage-create":true,"location":"s3://lake/t","schema":{}}})", kSchema));
  }
  static Properties keys_in(const Response& response) {
    return JsonDocument(response.body).root()["storage-credentials"].items().at(0)["config"].as_properties();
  }

  std::function<void()> before_answering = [] {};
  test::StandIn sts{[this](test::Asked&) {
    before_answering();
    return Response{.body =
                        "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>scoped</AccessKeyId>"
                        "</Credentials></AssumeRoleResult></AssumeRoleResponse>"};
  }};
};

TEST_F(Vending, KeysComeWithTheirRegionEndpointAndEncryption) {
  const Response staged = stage_in_s3();
  const Properties expected{{"s3.access-key-id", "scoped"},   {"client.region", "eu-west-1"},
                            {"s3.region", "eu-west-1"},       {"s3.endpoint", sts.url()},
                            {"s3.path-style-access", "true"}, {"s3.sse.type", "kms"},
                            {"s3.sse.key", kLakeKey},         {"s3.server-side-encryption", "aws:kms"},
                            {"s3.sse-kms-key-id", kLakeKey}};
  EXPECT_THAT(keys_in(staged), IsSupersetOf(expected));
  EXPECT_THAT(JsonDocument(staged.body).root()["config"].as_properties(), IsSupersetOf(expected));
  EXPECT_THAT(staged.body, Not(HasSubstr("own-secret")));
  EXPECT_THAT(parse_form(sts.asked().at(0).body).at("Policy"), HasSubstr(kLakeKey));

  options.catalog.properties["s3.public-endpoint"] = "https://s3.example.test";
  start();
  EXPECT_EQ(keys_in(stage_in_s3()).at("s3.endpoint"), "https://s3.example.test");
  create_table("local");
  EXPECT_EQ(succeed("GET /v1/namespaces/db/tables/local")["config"].to_text(), "{}");
}

TEST_F(Vending, AStagedTablesKeysAreRenewedOnlyWhileItsFolderMayBeTaken) {
  const std::string renew = "GET /" + keys_in(stage_in_s3()).at("client.refresh-credentials-endpoint");
  EXPECT_EQ(keys_in(ask(renew)).at("s3.access-key-id"), "scoped");
  options.allowed_roots = {"s3://other"};
  start();
  EXPECT_THAT(ask(renew), is_refusal(403, "allowed roots"));

  options.allowed_roots = {"s3://lake"};
  options.requires_auth = true;
  start();
  Accounts accounts(backend->parts.database, backend->parts.name);
  token = succeed("POST /v1/oauth/tokens", "grant_type=client_credentials&client_id=ann&client_secret=" +
                                               accounts.add_client("ann", false))["access_token"]
              .as_string();
  accounts.grant({"ann", "db", Right::kRead});
  EXPECT_THAT(ask(renew), is_refusal(403, "no write grant"));
  accounts.grant({"ann", "db", Right::kWrite});
  EXPECT_THAT(ask(renew), is_refusal(403, "the folder of its namespace"));
}

TEST_F(Vending, ASlowStsHoldsUpNoOtherNewTable) {
  std::promise<void> asked;
  std::promise<void> released;
  before_answering = [&] {
    asked.set_value();
    released.get_future().wait();
  };
  auto slow = std::async(std::launch::async, [&] { return stage_in_s3(); });
  asked.get_future().wait();
  create_table("local");
  released.set_value();
  EXPECT_EQ(slow.get().status, 200);
}

std::vector<std::string> kms_statements(const cloud::KmsKeys& keys, bool may_write) {
  const JsonDocument policy(cloud::session_policy(kLakeRole, {"s3://lake/t"}, keys, may_write));
  std::vector<std::string> lines;
  for (const Json statement : policy.root()["Statement"].items()) {
    if (!strings_of(statement, "Action").at(0).starts_with("kms:")) continue;
    EXPECT_EQ(statement["Condition"]["StringLike"].to_text(), R"({"kms:ViaService":["s3.*"]})");
    lines.push_back(join(strings_of(statement, "Action"), ",") + " " +
                    join(strings_of(statement, "Resource"), ","));
    if (const auto alias = statement["Condition"].find("ForAnyValue:StringEquals"))
      lines.back() += " " + strings_of(*alias, "kms:ResourceAliases").at(0);
  }
  return lines;
}

TEST(SessionPolicy, KmsRightsReachOnlyTheNamedKeys) {
  using Lines = std::vector<std::string>;
  const std::string key = "arn:aws:kms:eu-west-1:123456789012:key/";
  EXPECT_EQ(kms_statements({{kLakeKey, "k2"}, "eu-west-1", true}, false),
            Lines{formatted("kms:Decrypt {0}k1,{0}k2", key)});
  EXPECT_EQ(kms_statements({{"alias/lake"}, "eu-west-1", true}, true),
            Lines{formatted("kms:Decrypt,kms:GenerateDataKey {}* alias/lake", key)});
  EXPECT_EQ(kms_statements({{}, "eu-west-1", true}, true), Lines{formatted("kms:Decrypt {}*", key)});
  EXPECT_EQ(kms_statements({{"arn:aws:kms:minio-key"}, "eu-west-1", false}, true), Lines());
  EXPECT_EQ(kms_statements({{}, "eu-west-1", false}, true), Lines());
}

}  // namespace
}  // namespace bergy::server
