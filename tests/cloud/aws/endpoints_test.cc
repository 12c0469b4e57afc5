// Which server of AWS's is chosen for Glue and STS. No request is sent.
#include <gtest/gtest.h>

#include <cstdlib>

#include "cloud/aws_credentials.h"
#include "support/errors.h"

namespace bergy::cloud {
namespace {

class AwsEndpoint : public testing::Test {
 protected:
  void set(const char* name, const char* value) {
    ::setenv(name, value, 1);
    names_.push_back(name);
  }

  void TearDown() override {
    for (const char* name : names_) ::unsetenv(name);
  }

  static std::string of(std::string_view service, std::string_view region,
                        const Properties& properties = {}) {
    return aws_endpoint(properties, "glue", service, region);
  }

 private:
  std::vector<const char*> names_;
};

TEST_F(AwsEndpoint, LiesInTheRegionsPartition) {
  EXPECT_EQ(of("glue", "eu-west-1"), "https://glue.eu-west-1.amazonaws.com");
  EXPECT_EQ(of("glue", "cn-north-1"), "https://glue.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(of("sts", "eusc-de-east-1"), "https://sts.eusc-de-east-1.amazonaws.eu");
  EXPECT_ERROR(of("glue", "EU (Ireland)"), InvalidInputError, "is not an AWS region");
}

TEST_F(AwsEndpoint, FollowsFipsAndDualStack) {
  set("AWS_USE_FIPS_ENDPOINT", "True");
  EXPECT_EQ(of("glue", "us-gov-west-1"), "https://glue-fips.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(of("sts", "us-gov-west-1"), "https://sts.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(of("sts", "us-east-2"), "https://sts-fips.us-east-2.amazonaws.com");
  set("AWS_USE_DUALSTACK_ENDPOINT", "true");
  EXPECT_EQ(of("glue", "us-east-2"), "https://glue-fips.us-east-2.api.aws");
}

TEST_F(AwsEndpoint, IsTheMostSpecificOneThatIsConfigured) {
  set("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
  set("AWS_ENDPOINT_URL_GLUE", "http://127.0.0.1:2");
  EXPECT_EQ(of("sts", "eu-west-1"), "http://127.0.0.1:1");
  EXPECT_EQ(of("glue", "eu-west-1"), "http://127.0.0.1:2");
  EXPECT_EQ(of("glue", "eu-west-1", {{"glue.endpoint", "http://127.0.0.1:3"}}), "http://127.0.0.1:3");
  set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
  EXPECT_EQ(of("glue", "eu-west-1"), "https://glue.eu-west-1.amazonaws.com");
}

}  // namespace
}  // namespace bergy::cloud
