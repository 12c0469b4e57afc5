// Each kind of Application Default Credentials, against a stand-in for all of Google's endpoints.
#include "cloud/google/tokens.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/encodings.h"
#include "cloud/file_ios.h"
#include "cloud/google/aws_subject.h"
#include "cloud/jwt.h"
#include "support/errors.h"
#include "support/rsa_key.h"
#include "support/scoped_variable.h"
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
    if (asked.path == "/aws/session") return {.body = "ticket"};
    if (asked.path == "/aws/zone") return {.body = "us-east-2b"};
    if (asked.path == "/aws/roles") return {.body = "etl"};
    if (asked.path == "/aws/roles/etl")
      return {.body = R"({"AccessKeyId":"instance","SecretAccessKey":"s","Token":"t"})"};
    if (asked.path == "/impersonate" || asked.path.ends_with(":generateAccessToken"))
      return {.body = R"({"accessToken":"borrowed"})"};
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

TEST_F(GoogleCredentials, AnExternalAccountOnAwsSendsASignedCallOfItsInstanceOrItsEnvironment) {
  const std::string account = external(
      R"({"environment_id":"aws1","region_url":"URL/aws/zone","url":"URL/aws/roles","imdsv2_session_token_url":"URL/aws/session",)"
      R"("regional_cred_verification_url":"URL/{region}?Action=GetCallerIdentity"})");
  const auto last_call = [&] { return percent_decode(form(google.asked().size() - 1)["subject_token"]); };
  const test::ScopedVariable no_region("AWS_REGION", "");
  const test::ScopedVariable no_default("AWS_DEFAULT_REGION", "");
  const test::ScopedVariable no_key("AWS_ACCESS_KEY_ID", "");
  EXPECT_EQ(token_with(account), "own");
  ASSERT_EQ(google.asked().size(), 5);
  EXPECT_EQ(google.asked()[0].method, "PUT");
  EXPECT_EQ(google.asked()[3].headers["x-aws-ec2-metadata-token"], "ticket");
  const JsonDocument call(last_call());
  EXPECT_EQ(call.root()["url"].as_string(), google.url() + "/us-east-2?Action=GetCallerIdentity");
  EXPECT_EQ(call.root()["method"].as_string(), "POST");
  Properties headers;
  for (const Json header : call.root()["headers"].items())
    headers[header["key"].as_string()] = header["value"].as_string();
  EXPECT_THAT(headers["Authorization"],
              testing::ContainsRegex("Credential=instance/[0-9]{8}/us-east-2/sts/"));
  EXPECT_EQ(headers["x-goog-cloud-target-resource"], "//pool");
  EXPECT_EQ(headers["x-amz-security-token"], "t");

  const test::ScopedVariable region("AWS_REGION", "eu-west-1");
  const test::ScopedVariable key("AWS_ACCESS_KEY_ID", "given");
  const test::ScopedVariable secret("AWS_SECRET_ACCESS_KEY", "s");
  token_with(account);
  EXPECT_EQ(google.asked().size(), 6);
  EXPECT_THAT(last_call(), testing::ContainsRegex("Credential=given/[0-9]{8}/eu-west-1/sts/"));
}

TEST(AwsSubject, IsSignedAsBotocoreSignsIt) {
  EXPECT_THAT(sign_caller_identity(
                  "https://sts.us-east-2.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15", "//pool",
                  {"us-east-2", "sts", {"id", "secret", "t"}}, "20260101T000000Z")["authorization"],
              testing::EndsWith("7f59a262158cc731fa8c85a820e9b63bf6a47dce85fb498f3b73e482678c50c0"));
}

TEST_F(GoogleCredentials, InAnotherUniverseAServiceAccountSignsItsOwnToken) {
  const test::RsaKey key;
  const Jwt token(
      token_with(R"({"type":"service_account","universe_domain":"example.test","client_email":"a@b",)"
                 R"("token_uri":"URL/token","private_key_id":"k","private_key":)" +
                 json_string(key.pem) + "}"));
  EXPECT_TRUE(JwtKeys(JsonDocument(key.key_set("k")).root()).have_signed(token));
  Properties claims = JsonDocument(token.claims).root().as_properties();
  EXPECT_EQ(claims["sub"], "a@b");
  EXPECT_FALSE(claims.contains("aud"));
  EXPECT_TRUE(google.asked().empty());
}

TEST_F(GoogleCredentials, TheUniverseGivesTheStoresHostAndMustBeThatOfTheCredentials) {
  // libcurl takes every name below localhost for loopback, where this port speaks no TLS.
  const std::string universe = "localhost" + google.host().substr(google.host().find(':'));
  const test::ScopedVariable variable("GOOGLE_CLOUD_UNIVERSE_DOMAIN", universe);
  const auto write = [] {
    make_file_io({{"gcs.retry.num-retries", "0"}, {"gcs.connect-timeout", "0.5"}})
        ->replace("gs://lake/a", "1");
  };
  token_with(user);
  EXPECT_ERROR(write(), InvalidInputError, "for the universe googleapis.com, not " + universe);
  token_with(external(R"({"url":"URL/subject"})", R"("universe_domain":")" + universe + "\","));
  EXPECT_ERROR(write(), IoError, "cannot reach https://storage." + universe);
}

TEST_F(GoogleCredentials, TheStoreImpersonatesAsJavasPropertiesSay) {
  make_file_io({{"gcs.service.host", google.url()},
                {"gcs.impersonate.endpoint", google.url()},
                {"gcs.impersonate.service-account", "etl@p"},
                {"gcs.impersonate.delegates", "d@p, projects/-/serviceAccounts/e@p"},
                {"gcs.impersonate.scopes", "devstorage.read_write"},
                {"gcs.impersonate.lifetime-seconds", "600"}})
      ->replace("gs://lake/a", "1");
  ASSERT_EQ(google.asked().size(), 3);
  EXPECT_EQ(google.asked()[1].path, "/v1/projects/-/serviceAccounts/etl@p:generateAccessToken");
  EXPECT_EQ(
      google.asked()[1].body,
      R"({"scope":["https://www.googleapis.com/auth/devstorage.read_write"],)"
      R"("delegates":["projects/-/serviceAccounts/d@p","projects/-/serviceAccounts/e@p"],"lifetime":"600s"})");
  EXPECT_EQ(google.asked()[2].headers["authorization"], "Bearer borrowed");
}

TEST_F(GoogleCredentials, OtherKindsAreRefusedByName) {
  EXPECT_ERROR(token_with(R"({"type":"gdch_service_account"})"), UnsupportedError, "'gdch_service_account'");
  EXPECT_ERROR(token_with(external(R"({"environment_id":"aws2"})")), UnsupportedError, "'aws2'");
  EXPECT_ERROR(token_with(external(R"({"executable":{}})")), UnsupportedError, "executable");
  EXPECT_ERROR(token_with(R"({"universe_domain":"example.test",)" + user.substr(1)), UnsupportedError,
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
