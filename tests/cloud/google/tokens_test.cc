// Each kind of Application Default Credentials, against a stand-in for all of Google's endpoints.
#include "cloud/google/tokens.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "cloud/file_ios.h"
#include "cloud/jwt.h"
#include "support/errors.h"
#include "support/rsa_key.h"
#include "support/stand_in.h"
#include "support/temp_dir.h"

namespace bergy::cloud {
namespace {

class GoogleCredentials : public testing::Test {
 protected:
  void SetUp() override {
    ::setenv("GCE_METADATA_HOST", google.host().c_str(), 1);
    ::setenv("CLOUDSDK_CONFIG", folder.path().c_str(), 1);
    ::unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
  }
  /// With this file, no later test can come to ask a metadata server.
  void TearDown() override { ::setenv("GOOGLE_APPLICATION_CREDENTIALS", "/dev/null", 1); }

  /// `URL` stands for the stand-in's.
  std::string token_with(std::string json) {
    for (size_t at = 0; (at = json.find("\"URL", at)) != std::string::npos;)
      json.replace(++at, 3, google.url());
    test::write_file(folder / "key.json", json);
    ::setenv("GOOGLE_APPLICATION_CREDENTIALS", (folder / "key.json").c_str(), 1);
    return new_tokens().token();
  }
  static GoogleTokens new_tokens() { return GoogleTokens(std::make_shared<HttpClient>(Properties())); }
  Properties form(size_t request) const { return server::parse_form(google.asked().at(request).body); }

  static std::string external(const std::string& source, const std::string& more = "") {
    return R"({"type":"external_account","audience":"//pool","subject_token_type":"jwt","token_url":"URL/token",)" +
           more + R"("credential_source":)" + source + "}";
  }

  const std::string user =
      R"({"type":"authorized_user","client_id":"i","client_secret":"s&","refresh_token":"r","token_uri":"URL/token"})";
  std::atomic<int> lifetime = 3600;
  std::atomic<int> status = 200;
  test::TempDir folder;
  test::StandIn google{[this](test::Asked& asked) -> server::Response {
    if (status != 200) return {status, R"({"error":"invalid_grant","error_description":"It was revoked."})"};
    if (asked.path == "/subject") return {.body = R"({"id":"from-url"})"};
    if (asked.path == "/impersonate") return {.body = R"({"accessToken":"borrowed"})"};
    return {.body = formatted(R"({{"access_token":"own","expires_in":{}}})", lifetime.load())};
  }};
};

TEST_F(GoogleCredentials, AServiceAccountSignsAnAssertion) {
  const test::RsaKey key;
  EXPECT_EQ(
      token_with(
          R"({"type":"service_account","client_email":"a@b","private_key_id":"k","token_uri":"URL/token","private_key":)" +
          json_string(key.pem) + "}"),
      "own");
  EXPECT_EQ(form(0)["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
  const Jwt assertion(form(0)["assertion"]);
  EXPECT_TRUE(JwtKeys(JsonDocument(key.key_set("k")).root()).have_signed(assertion));
  Properties claims = JsonDocument(assertion.claims).root().as_properties();
  EXPECT_EQ(claims["iss"], "a@b");
  EXPECT_EQ(claims["aud"], google.url() + "/token");
  EXPECT_THAT(claims["scope"], testing::EndsWith("/auth/cloud-platform"));
  EXPECT_LE(std::stoll(claims["exp"]) - std::stoll(claims["iat"]), 3600);
}

TEST_F(GoogleCredentials, AUserIsFoundInTheFolderOfGcloud) {
  EXPECT_EQ(token_with(user), "own");
  std::filesystem::rename(folder / "key.json", folder / "application_default_credentials.json");
  EXPECT_ERROR(new_tokens().token(), InvalidInputError, "cannot read the file " + folder / "key.json");
  ::unsetenv("GOOGLE_APPLICATION_CREDENTIALS");
  EXPECT_EQ(new_tokens().token(), "own");
  EXPECT_EQ(form(1), (Properties{{"grant_type", "refresh_token"},
                                 {"client_id", "i"},
                                 {"client_secret", "s&"},
                                 {"refresh_token", "r"}}));
}

TEST_F(GoogleCredentials, AUserImpersonatesAServiceAccount) {
  EXPECT_EQ(
      token_with(
          R"({"type":"impersonated_service_account","service_account_impersonation_url":"URL/impersonate","delegates":["d"],"source_credentials":)" +
          user + "}"),
      "borrowed");
  EXPECT_EQ(google.asked().at(1).headers["authorization"], "Bearer own");
  EXPECT_THAT(google.asked().at(1).body,
              testing::EndsWith(R"(cloud-platform"],"delegates":["d"],"lifetime":"3600s"})"));
}

TEST_F(GoogleCredentials, AnExternalAccountExchangesTheTokenInAFile) {
  test::write_file(folder / "subject", "from-file\n");
  EXPECT_EQ(token_with(external(R"({"file":)" + json_string(folder / "subject") + "}",
                                R"("workforce_pool_user_project":"p",)")),
            "own");
  EXPECT_EQ(form(0)["grant_type"], "urn:ietf:params:oauth:grant-type:token-exchange");
  EXPECT_EQ(form(0)["subject_token"], "from-file");
  EXPECT_EQ(form(0)["audience"], "//pool");
  EXPECT_EQ(form(0)["options"], R"({"userProject":"p"})");
}

TEST_F(GoogleCredentials, AnExternalAccountExchangesTheTokenAtAUrlAndImpersonates) {
  EXPECT_EQ(
      token_with(external(
          R"({"url":"URL/subject","headers":{"Metadata":"True"},"format":{"type":"json","subject_token_field_name":"id"}})",
          R"("service_account_impersonation_url":"URL/impersonate","service_account_impersonation":{"token_lifetime_seconds":900},)")),
      "borrowed");
  EXPECT_EQ(google.asked().at(0).headers["metadata"], "True");
  EXPECT_EQ(form(1)["subject_token"], "from-url");
  EXPECT_THAT(google.asked().at(2).body, testing::HasSubstr("900s"));
}

TEST_F(GoogleCredentials, TheMetadataServersTokenIsKeptUntilItIsAboutToExpire) {
  GoogleTokens tokens = new_tokens();
  lifetime = 0;
  tokens.token();
  lifetime = 3600;
  tokens.token();
  EXPECT_EQ(tokens.token(), "own");
  ASSERT_EQ(google.asked().size(), 2);
  EXPECT_EQ(google.asked()[0].path, "/computeMetadata/v1/instance/service-accounts/default/token");
  EXPECT_EQ(google.asked()[0].headers["metadata-flavor"], "Google");
}

TEST_F(GoogleCredentials, ReachTheStoreUnlessAPropertySaysOtherwise) {
  const auto authorization_with = [&](Properties properties) {
    properties["gcs.service.host"] = google.url();
    make_file_io(properties)->replace("gs://lake/a", "1");
    return google.asked().back().headers["authorization"];
  };
  EXPECT_EQ(authorization_with({}), "Bearer own");
  EXPECT_EQ(authorization_with({{"gcs.oauth2.token", "given"}}), "Bearer given");
  EXPECT_EQ(authorization_with({{"gcs.no-auth", "true"}}), "");
}

TEST_F(GoogleCredentials, OtherKindsAreRefusedByName) {
  EXPECT_ERROR(token_with(R"({"type":"gdch_service_account"})"), UnsupportedError, "'gdch_service_account'");
  EXPECT_ERROR(token_with(external(R"({"environment_id":"aws1","url":"URL/subject"})")), UnsupportedError,
               "from AWS");
  EXPECT_ERROR(token_with(external(R"({"executable":{}})")), UnsupportedError, "executable");
  EXPECT_ERROR(token_with(external("{}", R"("universe_domain":"example.test",)")), UnsupportedError,
               "example.test");
  EXPECT_ERROR(token_with("0\x82"), UnsupportedError, "PKCS #12");
  EXPECT_ERROR(token_with(R"({"type":"authorized_user","token_uri":"URL/token"})"), InvalidInputError,
               "key.json: 'client_id' is missing");
  EXPECT_TRUE(google.asked().empty());
}

TEST_F(GoogleCredentials, ARefusalGivesItsReasonAndOnlyAnOutageIsRetried) {
  status = 400;
  EXPECT_ERROR(token_with(user), AccessDeniedError, "answered 400 invalid_grant It was revoked.");
  status = 503;
  EXPECT_ERROR(token_with(user), TransientError, "answered 503");
}

}  // namespace
}  // namespace bergy::cloud
