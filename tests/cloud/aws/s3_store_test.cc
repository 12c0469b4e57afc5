// Files on S3 and the credentials for them, against a stand-in for S3 and STS.
#include <gtest/gtest.h>

#include <cstdlib>

#include "base/encodings.h"
#include "cloud/file_ios.h"
#include "cloud/scoped_credentials.h"
#include "support/errors.h"
#include "support/stand_in.h"

namespace bergy::cloud {
namespace {

class S3 : public testing::Test {
 protected:
  static void SetUpTestSuite() { ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1); }

  server::Response answer(test::Asked& asked) {
    if (asked.headers["authorization"].find("Credential=expired/") != std::string::npos) return {403};
    if (asked.method == "POST") {
      return {.body =
                  "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>scoped</AccessKeyId>"
                  "</Credentials></AssumeRoleResult></AssumeRoleResponse>"};
    }
    if (asked.method == "DELETE") return objects.erase(asked.path), server::no_content();
    if (asked.method == "GET")
      return objects.contains(asked.path) ? server::Response{206, objects[asked.path]}
                                          : server::Response{404};
    if (checks_conditions && asked.headers["if-none-match"] == "*" && objects.contains(asked.path))
      return {412};
    objects[asked.path] = asked.body;
    return {};
  }

  Properties with(Properties more) const {
    more.insert({{"s3.endpoint", service.url()},
                 {"s3.region", "us-east-1"},
                 {"s3.access-key-id", "own"},
                 {"s3.secret-access-key", "s"}});
    return more;
  }

  Properties objects;
  bool checks_conditions = true;
  test::StandIn service{[this](test::Asked& asked) { return answer(asked); }};
};

TEST_F(S3, PublishesOnlyWhereTheConditionIsHonoured) {
  const auto io = make_file_io(with({}));
  EXPECT_TRUE(io->publish_if_absent("s3://lake/v1", "first"));
  EXPECT_FALSE(io->publish_if_absent("s3://lake/v1", "second"));
  EXPECT_EQ(io->read_all("s3://lake/v1"), "first");
  checks_conditions = false;
  EXPECT_ERROR(make_file_io(with({}))->publish_if_absent("s3://lake/v1", "third"), UnsupportedError,
               "no conditional write");
  EXPECT_EQ(objects, (Properties{{"/lake/v1", "first"}}));
}

TEST_F(S3, SendsTagsAndTheDigestOfACustomersKey) {
  const Properties custom{{"s3.sse.type", "custom"},
                          {"s3.sse.key", to_base64(std::string(32, '\0'))},
                          {"s3.write.tags.a", "%41"}};
  make_file_io(with(custom))->replace("s3://lake/a", "1");
  EXPECT_EQ(service.asked()[0].headers["x-amz-server-side-encryption-customer-key-md5"],
            "cLyPS3KoaSFGi/joRB3OUQ==");
  EXPECT_EQ(service.asked()[0].headers["x-amz-tagging"], "a=%41");  // The stand-in has decoded it once.
  EXPECT_ERROR(
      make_file_io(with({{"s3.sse.type", "custom"}, {"s3.sse.key", to_base64(std::string(31, 'k'))}}))
          ->replace("s3://lake/a", "1"),
      InvalidInputError, "256 bits");
}

TEST_F(S3, TellsCachesOfItsEndpointAndOfACustomersKey) {
  const auto origin = [&](const Properties& more) {
    return make_s3_store(with(more), nullptr)->origin_of(object_path("s3://lake/a"));
  };
  const std::string key = to_base64(std::string(32, 'k'));
  EXPECT_FALSE(origin({{"s3.sse.type", "kms"}}).has_customer_key);
  EXPECT_TRUE(origin({{"s3.sse.type", "custom"}, {"s3.sse.key", key}}).has_customer_key);
  EXPECT_TRUE(make_gcs_store({{"gcs.no-auth", "true"}, {"gcs.decryption-key", key}})
                  ->origin_of(object_path("gs://lake/a"))
                  .has_customer_key);
  EXPECT_EQ(origin({{"s3.access-key-id", "other"}}).service, origin({}).service);
  EXPECT_NE(origin({{"s3.endpoint", service.url() + "/other"}}).service, origin({}).service);
  EXPECT_NE(origin({{"s3.access-points.lake", "alias"}}).service, origin({}).service);
}

TEST_F(S3, RenewsVendedCredentialsThatAreRefused) {
  const auto vended = [](const std::string& id) {
    return std::vector<StorageCredential>{{"s3://lake/t", {{"s3.access-key-id", id}}}};
  };
  const auto io = FileIOs({}).make({with({}), vended("expired"), [&] { return vended("fresh"); }});
  io->replace("s3://lake/t/a", "1");
  EXPECT_THAT(service.asked().back().headers["authorization"], testing::HasSubstr("Credential=fresh/"));
  io->replace("s3://lake/else", "1");
  EXPECT_THAT(service.asked().back().headers["authorization"], testing::HasSubstr("Credential=own/"));
}

TEST_F(S3, ScopedCredentialsReachOneFolderAndAreReused) {
  ScopedCredentials credentials(with({}), "arn:aws:iam::1:role/r");
  for (int time = 0; time < 2; ++time)
    EXPECT_EQ(credentials.issue("ann", {"s3://lake/a*"}, false)["s3.access-key-id"], "scoped");
  ASSERT_EQ(service.asked().size(), 1);
  EXPECT_THAT(server::parse_form(service.asked()[0].body)["Policy"],
              testing::HasSubstr(R"("Action":["s3:GetObject"],"Resource":["arn:aws:s3:::lake/a${*}/*"])"));
}

}  // namespace
}  // namespace bergy::cloud
