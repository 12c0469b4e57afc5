// Assumes a role with the session policy for some folders, and caches the keys.
#include "cloud/scoped_credentials.h"

#include <aws/sts/model/AssumeRoleRequest.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/properties.h"
#include "base/text.h"
#include "cloud/aws/session_policy.h"
#include "cloud/aws/sts.h"
#include "cloud/aws_credentials.h"
#include "cloud/safety_settings.h"

namespace bergy::cloud {
namespace {

std::string session_name(std::string principal) {
  std::ranges::replace_if(
      principal, [](unsigned char c) { return c >= 0x80 || (std::isalnum(c) == 0 && c != '@' && c != '.'); },
      '-');
  return ("bergy-" + principal).substr(0, 64);
}

/// Other stores refuse a policy that speaks of KMS.
bool is_at_aws(const Properties& properties) {
  const std::optional<std::string> endpoint = first_property(properties, {"s3.endpoint", "sts.endpoint"});
  return !endpoint || endpoint->find(".amazonaws.com") != std::string::npos;
}

KmsKeys kms_keys_of(const Properties& properties) {
  KmsKeys keys{.region = known_s3_region(properties).value_or("*"), .is_at_aws = is_at_aws(properties)};
  keys.names.push_back(s3_encryption(properties).kms_key);
  for (const std::string& name : split(string_property(properties, "sts.kms-keys", ""), ','))
    keys.names.emplace_back(trim(name));
  std::erase(keys.names, "");
  return keys;
}

}  // namespace

S3Encryption s3_encryption(const Properties& properties) {
  Headers headers = S3Safety(properties).on_create;
  return {headers["x-amz-server-side-encryption"], headers["x-amz-server-side-encryption-aws-kms-key-id"]};
}

std::optional<std::string> known_s3_region(const Properties& properties) {
  std::string region = aws_identity(properties, "s3").region;
  // The SDK says us-east-1 when it knows nothing, and AWS then redirects us to the bucket's own region.
  const bool is_known = region != "us-east-1" || !is_at_aws(properties) ||
                        first_property(properties, {"s3.region", "client.region"}) ||
                        std::getenv("AWS_REGION") != nullptr || std::getenv("AWS_DEFAULT_REGION") != nullptr;
  if (!is_known) return std::nullopt;
  return region;
}

struct ScopedCredentials::Impl {
  AwsSdk sdk = use_aws_sdk();
  std::string role;
  KmsKeys kms;
  int64_t seconds = 0;
  std::shared_ptr<Aws::STS::STSClient> client;
  std::mutex mutex;
  std::map<std::string, std::pair<std::chrono::steady_clock::time_point, Properties>> issued;
};

ScopedCredentials::ScopedCredentials(const Properties& properties, std::string role)
    : impl_(std::make_unique<Impl>()) {
  impl_->role = std::move(role);
  impl_->kms = kms_keys_of(properties);
  impl_->seconds = integer_property(properties, "sts.duration-seconds", 3600, 900);
  impl_->client = make_sts_client(properties, "s3", aws_credentials_provider(properties, "s3"),
                                  first_property(properties, {"sts.endpoint", "s3.endpoint"}).value_or(""));
}

ScopedCredentials::~ScopedCredentials() = default;

Properties ScopedCredentials::issue(const std::string& principal, const std::vector<std::string>& folders,
                                    bool may_write) {
  const std::string policy = session_policy(impl_->role, folders, impl_->kms, may_write);
  const auto now = std::chrono::steady_clock::now();
  {
    const std::scoped_lock lock(impl_->mutex);
    const auto known = impl_->issued.find(policy + principal);
    if (known != impl_->issued.end() && now < known->second.first) return known->second.second;
  }
  Aws::STS::Model::AssumeRoleRequest request;
  request.WithRoleArn(impl_->role).WithRoleSessionName(session_name(principal)).WithPolicy(policy);
  request.SetDurationSeconds(static_cast<int>(impl_->seconds));
  const Aws::STS::Model::Credentials keys = impl_->client->AssumeRole(request).GetResult().GetCredentials();
  Properties properties = {{"s3.access-key-id", keys.GetAccessKeyId()},
                           {"s3.secret-access-key", keys.GetSecretAccessKey()},
                           {"s3.session-token", keys.GetSessionToken()},
                           {"s3.session-token-expires-at-ms", std::to_string(keys.GetExpiration().Millis())}};
  const std::scoped_lock lock(impl_->mutex);
  std::erase_if(impl_->issued, [&](const auto& entry) { return entry.second.first <= now; });
  impl_->issued[policy + principal] = {now + std::chrono::seconds(impl_->seconds / 2), properties};
  return properties;
}

}  // namespace bergy::cloud
