#include "cloud/aws/profile.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/platform/Environment.h>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::cloud {
namespace {

bool is_switched_on(const char* variable, const std::string& of_profile) {
  const std::string value = aws_variable(variable);
  return equals_ignoring_case(value.empty() ? of_profile : value, "true");
}

}  // namespace

std::optional<std::string> aws_property(const Properties& properties, std::string_view service,
                                        std::string_view name) {
  return first_property(properties, {formatted("{}.{}", service, name), formatted("client.{}", name)});
}

std::string aws_variable(const char* name) { return Aws::Environment::GetEnv(name); }

AwsProfile AwsProfile::of(const Properties& properties, std::string_view service) {
  const auto chosen = aws_property(properties, service, "profile-name");
  return {chosen.value_or(Aws::Auth::GetConfigProfileName()), chosen.has_value()};
}

void AwsProfile::require_if_chosen() const {
  if (!is_chosen || Aws::Config::HasCachedConfigProfile(name) ||
      Aws::Config::HasCachedCredentialsProfile(name))
    return;
  throw InvalidInputError(
      formatted("there is no AWS profile {} in {} or {}; correct the property profile-name", name,
                Aws::Auth::GetConfigProfileFilename(),
                Aws::Auth::ProfileConfigFileAWSCredentialsProvider::GetCredentialsProfileFilename()));
}

std::string AwsProfile::setting(const std::string& key) const {
  const std::string value = Aws::Config::GetCachedCredentialsProfile(name).GetValue(key);
  return value.empty() ? Aws::Config::GetCachedConfigValue(name, key) : value;
}

bool AwsProfile::wants_fips() const {
  return is_switched_on("AWS_USE_FIPS_ENDPOINT", setting("use_fips_endpoint"));
}

bool AwsProfile::wants_dual_stack() const {
  return is_switched_on("AWS_USE_DUALSTACK_ENDPOINT", setting("use_dualstack_endpoint"));
}

std::optional<std::string> configured_aws_region(const Properties& properties, std::string_view service) {
  if (auto region = aws_property(properties, service, "region")) return region;
  if (auto region = first_property(properties, {"client.assume-role.region"})) return region;
  const AwsProfile profile = AwsProfile::of(properties, service);
  const std::string of_profile = profile.setting("region");
  // boto3 does not read AWS_REGION, so PyIceberg takes the chosen profile's region in spite of it.
  for (const std::string& region : {aws_variable("AWS_DEFAULT_REGION"), profile.is_chosen ? of_profile : "",
                                    aws_variable("AWS_REGION"), of_profile}) {
    if (!region.empty()) return region;
  }
  return std::nullopt;
}

}  // namespace bergy::cloud
