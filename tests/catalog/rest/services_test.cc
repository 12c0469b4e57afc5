// What an address says of its service. Nothing here connects.
#include "catalog/rest/services.h"

#include "base/properties.h"
#include "catalog/open.h"
#include "support/errors.h"

namespace bergy::catalog::rest {
namespace {

using testing::IsSupersetOf;

constexpr const char* kBucketArn = "arn:aws:s3tables:eu-west-1:123456789012:bucket/lake";

Properties defaults_at(const std::string& uri, Properties more = {}) {
  more["uri"] = uri;
  return with_service_defaults(std::move(more));
}

TEST(Services, ATableBucketIsOneLine) {
  for (const char* key : {"uri", "warehouse"}) {
    EXPECT_THAT(with_service_defaults({{key, kBucketArn}}),
                IsSupersetOf(Properties{{"uri", "https://s3tables.eu-west-1.amazonaws.com/iceberg"},
                                        {"warehouse", kBucketArn},
                                        {"rest.sigv4-enabled", "true"},
                                        {"rest.signing-name", "s3tables"},
                                        {"rest.signing-region", "eu-west-1"},
                                        {"client.region", "eu-west-1"}}));
    EXPECT_TRUE(open({.properties = {{key, kBucketArn}}})->traits().is_remote);
    EXPECT_EQ(service_name({{key, kBucketArn}}), "Amazon S3 Tables");
  }
  EXPECT_EQ(defaults_at("arn:aws-cn:s3tables:cn-north-1:1:bucket/b")["uri"],
            "https://s3tables.cn-north-1.amazonaws.com.cn/iceberg");
  for (const char* arn : {"arn:aws:s3tables::1:bucket/b", "arn:aws:s3tables:a.b/:1:bucket/b",
                          "arn:aws:s3tables:eu-west-1:1:bucket/b/table/t"})
    EXPECT_ERROR(defaults_at(arn), InvalidInputError, "names no table bucket");
  EXPECT_ERROR(defaults_at(kBucketArn, {{"warehouse", "s3://b"}}), InvalidInputError, "is the warehouse");
}

TEST(Services, AHostBringsItsSettings) {
  EXPECT_THAT(defaults_at("https://glue.us-east-2.amazonaws.com"),
              IsSupersetOf(Properties{{"uri", "https://glue.us-east-2.amazonaws.com/iceberg"},
                                      {"rest.signing-name", "glue"},
                                      {"rest.signing-region", "us-east-2"}}));
  EXPECT_THAT(defaults_at("https://dbc-1.cloud.databricks.com/"),
              IsSupersetOf(
                  Properties{{"uri", "https://dbc-1.cloud.databricks.com/api/2.1/unity-catalog/iceberg-rest"},
                             {"oauth2-server-uri", "https://dbc-1.cloud.databricks.com/oidc/v1/token"},
                             {"scope", "all-apis"}}));
  EXPECT_EQ(defaults_at("https://biglake.googleapis.com")["rest.auth.type"], "google");
  EXPECT_EQ(defaults_at("https://onelake.table.fabric.microsoft.com/iceberg")["rest.auth.type"], "entra");
  EXPECT_EQ(defaults_at("https://catalog.cloudflarestorage.com/abc/lake")["warehouse"], "abc_lake");
  const std::string snowflake = "https://org-a.snowflakecomputing.com";
  EXPECT_EQ(defaults_at(snowflake)["scope"], "PRINCIPAL_ROLE:ALL");
  EXPECT_EQ(service_name(defaults_at(snowflake, {{"scope", "session:role:etl"}})), "Snowflake Horizon");
}

TEST(Services, TheUsersSettingsStand) {
  EXPECT_EQ(defaults_at("https://glue.us-east-2.amazonaws.com/x",
                        {{"rest.signing-region", "r"}})["rest.signing-region"],
            "r");
  for (const char* key : {"token", "auth.type", "header.Authorization"})
    EXPECT_FALSE(defaults_at("https://biglake.googleapis.com", {{key, "x"}}).contains("rest.auth.type"));
  EXPECT_EQ(defaults_at("https://proxy.test", {{"rest.signing-name", "glue"}})["uri"], "https://proxy.test");
  EXPECT_ERROR(defaults_at("https://a.test", {{"rest.service", "glew"}}), InvalidInputError,
               "s3tables, glue");
}

TEST(Services, NoLookalikeGetsACloudsToken) {
  for (const char* uri : {"http://biglake.googleapis.com", "https://biglake.googleapis.com.a.test",
                          "https://biglake.googleapis.com:x@a.test", "https://a.test/biglake.googleapis.com",
                          "https://a.test#.table.fabric.microsoft.com", "https://glue.b.s3.amazonaws.com"}) {
    EXPECT_EQ(defaults_at(uri), (Properties{{"uri", uri}}));
    EXPECT_EQ(service_name({{"uri", uri}}), "the REST catalog");
  }
}

}  // namespace
}  // namespace bergy::catalog::rest
