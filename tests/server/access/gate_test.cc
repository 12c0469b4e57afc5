// The server's own tokens, those of an OIDC provider, and grants.
#include <future>
#include <set>

#include "base/encodings.h"
#include "cloud/jwt.h"
#include "server/served_catalog.h"
#include "support/rsa_key.h"
#include "support/stand_in.h"

namespace bergy::server {
namespace {

using namespace std::chrono_literals;

class Guarded : public ServedCatalog {
 protected:
  void SetUp() override {
    options.requires_auth = true;
    start();
  }

  Accounts accounts() { return {backend->parts.database, backend->parts.name}; }
  void sign_in_new(const std::string& client) {
    const std::string form = to_form({{"grant_type", "client_credentials"},
                                      {"client_id", client},
                                      {"client_secret", accounts().add_client(client, false)}});
    token = succeed("POST /v1/oauth/tokens", form)["access_token"].as_string();
  }
  Response config_with(std::string bearer) {
    token = std::move(bearer);
    return ask("GET /v1/config");
  }
};

TEST_F(Guarded, OnlyTheRightSecretGetsAToken) {
  const std::string secret = accounts().add_client("ann", false);
  const auto sign_in = [&](const std::string& basic, const std::string& grant = "client_credentials") {
    return ask("POST /v1/oauth/tokens", "grant_type=" + grant,
               {{"authorization", "Basic " + to_base64(basic)}});
  };
  EXPECT_EQ(sign_in("ann:" + secret).status, 200);
  EXPECT_THAT(sign_in("ann:wrong"), is_refusal(401, "invalid_client"));
  EXPECT_THAT(sign_in("bob:" + secret), is_refusal(401, "invalid_client"));
  EXPECT_THAT(sign_in("ann:" + secret, "password"), is_refusal(400, "unsupported_grant_type"));
  EXPECT_THAT(config_with(""), is_refusal(401, "needs a bearer token"));
}

TEST_F(Guarded, ATokenCannotBeChangedAndEndsWithItsSecret) {
  sign_in_new("ann");
  accounts().add_client("bob", false);
  const std::string genuine = token;
  const std::vector<std::string> parts = split(genuine, '.');
  EXPECT_EQ(config_with(genuine).status, 200);
  for (const std::string& changed :
       {parts[0] + '.' + to_base64url(R"({"sub":"bob","exp":9999999999})") + '.' + parts[2],
        to_base64url(R"({"alg":"none"})") + '.' + parts[1] + '.', parts[0] + '.' + parts[1],
        std::string("text")})
    EXPECT_THAT(config_with(changed), is_refusal(401, "not valid"));
  start();
  EXPECT_EQ(config_with(genuine).status, 200);
  accounts().add_client("ann", true);
  start();
  EXPECT_THAT(config_with(genuine), is_refusal(401, "not valid"));
}

TEST_F(Guarded, ATokenMustExpireAndHaveBegun) {
  const auto with_claims = [&](const std::string& claims) {
    return config_with(to_base64url(R"({"alg":"HS256"})") + '.' + to_base64url(claims) + '.');
  };
  EXPECT_THAT(with_claims(R"({"exp":9e9,"nbf":1e10})"), is_refusal(401, "not valid yet"));
  EXPECT_THAT(with_claims("{}"), is_refusal(401, "not valid"));
  options.token_lifetime = -2s;
  start();
  sign_in_new("ann");
  EXPECT_THAT(config_with(token), is_refusal(401, "has expired"));
}

TEST_F(Guarded, AGrantReachesItsNamespaceAndIncludesLesserRights) {
  sign_in_new("root");
  accounts().grant({"root", {}, Right::kAdmin});
  create_table("t");
  succeed("POST /v1/namespaces", R"({"namespace":["other"]})");
  sign_in_new("ann");
  EXPECT_THAT(ask("GET /v1/namespaces/db/tables/t"), is_refusal(403, "ann has no read grant on db"));
  accounts().grant({"ann", "db", Right::kRead});
  EXPECT_EQ(succeed("GET /v1/namespaces")["namespaces"].to_text(), R"([["db"]])");
  EXPECT_THAT(ask("DELETE /v1/namespaces/db/tables/t"), is_refusal(403, "no write grant"));
  accounts().grant({"ann", "db", Right::kWrite});
  succeed("GET /v1/namespaces/db/tables/t");
  succeed("DELETE /v1/namespaces/db/tables/t");
  EXPECT_THAT(ask("DELETE /v1/namespaces/db"), is_refusal(403, "no admin grant"));
}

TEST_F(Guarded, AProvidersTokenNeedsItsKeyIssuerAndAudience) {
  const test::RsaKey key;
  const test::StandIn provider([&](test::Asked& asked) {
    return Response{.body = asked.path == "/keys"
                                ? key.key_set("k")
                                : formatted(R"({{"jwks_uri":"http://{}/keys"}})", asked.headers["host"])};
  });
  options.oidc_issuer = provider.url();
  options.oidc_audience = "lake";
  start();
  const auto signed_with = [&](const std::string& pem, Properties claims,
                               std::chrono::seconds lifetime = 600s) {
    claims.insert({{"iss", provider.url()}, {"aud", "lake"}, {"sub", "4f1c"}});
    return config_with(cloud::sign_rs256(claims, lifetime, "k", pem));
  };
  EXPECT_EQ(signed_with(key.pem, {}).status, 200);
  EXPECT_THAT(ask("GET /v1/namespaces/db"), is_refusal(403, "oidc:4f1c has no read grant"));
  EXPECT_THAT(signed_with(key.pem, {{"iss", "else"}}), is_refusal(401, "another issuer"));
  EXPECT_THAT(signed_with(key.pem, {{"aud", "else"}}), is_refusal(401, "or audience"));
  EXPECT_THAT(signed_with(key.pem, {}, -2s), is_refusal(401, "expired"));
  EXPECT_EQ(provider.asked().size(), 2);
  EXPECT_THAT(signed_with(test::RsaKey().pem, {}), is_refusal(401, "signature"));
}

/// With a provider that can stall and fail.
class Federated : public Guarded {
 protected:
  void SetUp() override {
    options.oidc_issuer = provider.url();
    options.oidc_audience = "lake";
    options.oidc_limits = {.pause = 0s, .longest_wait = 1h, .most_waiting = 2};
    Guarded::SetUp();
    ASSERT_EQ(ask_with(old_key).status, 200);
  }
  void TearDown() override { set_stalled(false); }

  Response ask_with(const test::RsaKey& key) {
    const std::string bearer =
        cloud::sign_rs256({{"iss", provider.url()}, {"aud", "lake"}, {"sub", "ada"}}, 600s, "k", key.pem);
    return dispatcher->answer(
        {"GET", "/v1/config", {{"host", "localhost"}, {"authorization", "Bearer " + bearer}}});
  }
  void set_stalled(bool value) {
    is_stalled = value;
    is_stalled.notify_all();
  }

  const test::RsaKey old_key;
  const test::RsaKey new_key;
  std::atomic<const test::RsaKey*> published = &old_key;
  std::atomic<bool> is_stalled = false;
  test::StandIn provider{[this](test::Asked& asked) {
    is_stalled.wait(true);
    const test::RsaKey* key = published;
    if (key == nullptr) return Response{500};
    return Response{.body = asked.path == "/keys"
                                ? key->key_set("k")
                                : formatted(R"({{"jwks_uri":"http://{}/keys"}})", asked.headers["host"])};
  }};
};

TEST_F(Federated, AStalledProviderHoldsUpOnlyAFewTokensWithUnknownKeys) {
  set_stalled(true);
  published = &new_key;
  std::atomic<int> answered = 0;
  std::vector<std::future<int>> statuses(5);
  for (auto& status : statuses) {
    status = std::async(std::launch::async, [&] {
      const int code = ask_with(new_key).status;
      ++answered;
      answered.notify_all();
      return code;
    });
  }
  for (int seen = 0; seen < 3; seen = answered) answered.wait(seen);

  EXPECT_EQ(ask_with(old_key).status, 200);
  sign_in_new("ann");
  EXPECT_EQ(ask("GET /v1/config").status, 200);

  set_stalled(false);
  std::multiset<int> codes;
  for (auto& status : statuses) codes.insert(status.get());
  EXPECT_EQ(codes, (std::multiset{200, 200, 503, 503, 503}));
  EXPECT_EQ(ask_with(old_key).status, 401);
}

TEST_F(Federated, AFailingProviderLeavesItsLastKeysInForce) {
  published = nullptr;
  EXPECT_THAT(ask_with(new_key), is_refusal(503, "answered 500"));
  EXPECT_EQ(ask_with(old_key).status, 200);
}

TEST_F(Federated, ASilentProviderStopsNeitherAStartNorAnEnd) {
  set_stalled(true);
  options.oidc_limits.longest_wait = 1ms;
  start();
  EXPECT_THAT(ask_with(old_key), is_refusal(503, "has not answered"));
  start();
}

TEST_F(Federated, AWithdrawnKeyEndsThoughNoOtherIsAskedFor) {
  options.oidc_limits = {.refresh = 10ms, .pause = 1h, .longest_wait = 1h};
  start();
  ASSERT_EQ(ask_with(old_key).status, 200);
  published = &new_key;
  while (ask_with(old_key).status == 200) std::this_thread::yield();
  EXPECT_EQ(ask_with(new_key).status, 200);
}

}  // namespace
}  // namespace bergy::server
