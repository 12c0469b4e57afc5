// Writes a session policy for some folders, assumes the role with it, and caches the keys.
#include "cloud/scoped_credentials.h"

#include <aws/sts/model/AssumeRoleRequest.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "cloud/aws/sts.h"

namespace bergy::cloud {
namespace {

/// In a policy these would be wildcards and variables.
std::string literally(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '*' || c == '?' || c == '$' ? formatted("${{{}}}", c) : std::string(1, c);
  return escaped;
}

std::string policy_for(std::string_view role, const std::vector<std::string>& folders, bool may_write) {
  const std::string_view partition =
      role.starts_with("arn:aws-") ? role.substr(4, role.find(':', 4) - 4) : "aws";
  std::vector<std::string> actions{"s3:GetObject"};
  if (may_write)
    actions.insert(actions.end(), {"s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"});
  JsonWriter out;
  out.begin_object().key("Version").string("2012-10-17").key("Statement").begin_array();
  for (const std::string& folder : folders) {
    const ObjectPath path = object_path(folder);
    const std::string bucket = formatted("arn:{}:s3:::{}", partition, literally(path.authority));
    const std::string keys = literally(path.key) + "/*";
    out.begin_object()
        .key("Effect")
        .string("Allow")
        .key("Action")
        .strings(actions)
        .key("Resource")
        .string(bucket + '/' + keys)
        .end_object();
    out.begin_object()
        .key("Effect")
        .string("Allow")
        .key("Action")
        .string("s3:ListBucket")
        .key("Resource")
        .string(bucket);
    out.key("Condition")
        .begin_object()
        .key("StringLike")
        .properties({{"s3:prefix", keys}})
        .end_object()
        .end_object();
  }
  return out.end_array().end_object().finish();
}

std::string session_name(std::string principal) {
  std::ranges::replace_if(
      principal, [](unsigned char c) { return c >= 0x80 || (std::isalnum(c) == 0 && c != '@' && c != '.'); },
      '-');
  return ("bergy-" + principal).substr(0, 64);
}

}  // namespace

struct ScopedCredentials::Impl {
  AwsSdk sdk = use_aws_sdk();
  std::string role;
  int64_t seconds = 0;
  std::shared_ptr<Aws::STS::STSClient> client;
  std::mutex mutex;
  std::map<std::string, std::pair<std::chrono::steady_clock::time_point, Properties>> issued;
};

ScopedCredentials::ScopedCredentials(const Properties& properties, std::string role)
    : impl_(std::make_unique<Impl>()) {
  impl_->role = std::move(role);
  impl_->seconds = integer_property(properties, "sts.duration-seconds", 3600, 900);
  impl_->client = make_sts_client(properties, "s3", aws_credentials_provider(properties, "s3"),
                                  first_property(properties, {"sts.endpoint", "s3.endpoint"}).value_or(""));
}

ScopedCredentials::~ScopedCredentials() = default;

Properties ScopedCredentials::issue(const std::string& principal, const std::vector<std::string>& folders,
                                    bool may_write) {
  const std::string policy = policy_for(impl_->role, folders, may_write);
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
