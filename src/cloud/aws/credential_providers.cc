// Chooses where AWS credentials come from: properties, a profile, a role, or the SDK's default chain.
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/LoginCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/STSCredentialsProvider.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/identity-management/auth/STSAssumeRoleCredentialsProvider.h>

#include <set>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "cloud/aws/profile.h"
#include "cloud/aws/sdk.h"
#include "cloud/aws/sts.h"
#include "cloud/aws_credentials.h"

namespace bergy::cloud {
namespace {

using CredentialsProvider = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;
using ProviderConfiguration = Aws::Client::ClientConfiguration::CredentialProviderConfiguration;

struct AssumedRole {
  std::string arn;
  std::string session_name;
  std::string external_id;
  int64_t seconds = 0;
};

/// Null if the default chain has none, as when the instance's metadata is turned off.
template <typename Provider>
CredentialsProvider link_of_default_chain() {
  const Aws::Auth::DefaultAWSCredentialsProviderChain chain;
  for (const CredentialsProvider& link : chain.GetProviders()) {
    if (std::dynamic_pointer_cast<Provider>(link)) return link;
  }
  return nullptr;
}

/// Follows boto3's rules. The C++ SDK's chain ignores a profile's role, and prefers the environment's keys to
/// a profile that was asked for: either way requests would be made as someone else.
class ProviderChoice {
 public:
  ProviderChoice(const Properties& properties, std::string_view service)
      : properties_(properties), service_(service) {}

  CredentialsProvider choose() {
    CredentialsProvider caller = from_properties();
    if (!caller) caller = from_aws_settings();
    auto role = aws_property(properties_, service_, "role-arn");
    if (!role) role = first_property(properties_, {"client.assume-role.arn"});
    if (!role) return caller;
    return assume({*role,
                   aws_property(properties_, service_, "role-session-name")
                       .value_or(string_property(properties_, "client.assume-role.session-name", "")),
                   string_property(properties_, "client.assume-role.external-id", ""),
                   integer_property(properties_, "client.assume-role.timeout-sec", kShortestSession)},
                  std::move(caller));
  }

 private:
  static constexpr int64_t kShortestSession = 900;
  static constexpr int64_t kLongestSession = 43'200;

  CredentialsProvider from_properties() const {
    // One credential is never put together from two families of properties.
    for (const std::string_view family : {service_, std::string_view("client")}) {
      const Properties own = properties_under(properties_, formatted("{}.", family));
      const auto key_id = first_property(own, {"access-key-id"});
      const auto secret = first_property(own, {"secret-access-key"});
      if (key_id.has_value() != secret.has_value())
        throw InvalidInputError(
            formatted("set both {0}.access-key-id and {0}.secret-access-key, or neither", family));
      if (key_id && secret) {
        return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
            *key_id, *secret, string_property(own, "session-token", ""));
      }
    }
    return nullptr;
  }

  CredentialsProvider from_aws_settings() {
    const AwsProfile profile = AwsProfile::of(properties_, service_);
    profile.require_if_chosen();
    if (profile.is_chosen) {
      if (CredentialsProvider provider = from_profile(profile)) return provider;
      return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(configuration_for(profile));
    }
    if (aws_variable("AWS_ACCESS_KEY_ID").empty() && assumes_role(profile)) return from_role_of(profile);
    return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  }

  static bool assumes_role(const AwsProfile& profile) {
    return !profile.setting("role_arn").empty() && profile.setting("web_identity_token_file").empty();
  }

  /// Null if the profile says nothing of credentials.
  CredentialsProvider from_profile(const AwsProfile& profile) {
    const auto has = [&](const char* key) { return !profile.setting(key).empty(); };
    if (assumes_role(profile)) return from_role_of(profile);
    if (has("role_arn")) {
      ProviderConfiguration config = configuration_for(profile);
      config.stsCredentialsProviderConfig = {profile.setting("role_arn"),
                                             profile.setting("role_session_name"),
                                             profile.setting("web_identity_token_file")};
      return std::make_shared<Aws::Auth::STSAssumeRoleWebIdentityCredentialsProvider>(config);
    }
    if (has("sso_account_id")) return std::make_shared<Aws::Auth::SSOCredentialsProvider>(profile.name);
    if (CredentialsProvider keys = from_keys_of(profile)) return keys;
    if (has("login_session"))
      return std::make_shared<Aws::Auth::LoginCredentialsProvider>(configuration_for(profile));
    if (has("credential_process"))
      return std::make_shared<Aws::Auth::ProcessCredentialsProvider>(profile.name);
    return nullptr;
  }

  static CredentialsProvider from_keys_of(const AwsProfile& profile) {
    // This one reads the file again from time to time, since tools renew temporary keys there.
    if (!Aws::Config::GetCachedCredentials(profile.name).IsEmpty())
      return std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>(profile.name.c_str());
    const Aws::Auth::AWSCredentials keys = Aws::Config::GetCachedConfigProfile(profile.name).GetCredentials();
    return keys.IsEmpty() ? nullptr : std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(keys);
  }

  CredentialsProvider from_role_of(const AwsProfile& profile) {
    const std::string failure = formatted("cannot assume the role of the AWS profile {}", profile.name);
    if (!visited_.insert(profile.name).second)
      throw InvalidInputError(failure + ": its source_profile leads back to it");
    if (!profile.setting("mfa_serial").empty()) {
      throw UnsupportedError(failure +
                             ": bergy cannot ask for the code of its mfa_serial. Set the keys that `aws "
                             "configure export-credentials` gives, or use a profile with credential_process");
    }
    const std::string duration = profile.setting("duration_seconds");
    return assume(
        {profile.setting("role_arn"), profile.setting("role_session_name"), profile.setting("external_id"),
         duration.empty() ? kShortestSession : parse_integer(duration).value_or(0)},
        caller_of(profile, failure));
  }

  CredentialsProvider caller_of(const AwsProfile& profile, const std::string& failure) {
    const AwsProfile source{profile.setting("source_profile")};
    const std::string kind = profile.setting("credential_source");
    if (source.name.empty() == kind.empty())
      throw InvalidInputError(failure + ": it needs either source_profile or credential_source");
    CredentialsProvider caller;
    if (kind.empty()) {
      // Keys come first, so that a profile can be its own source.
      caller = from_keys_of(source);
      if (!caller) caller = from_profile(source);
    } else if (equals_ignoring_case(kind, "Environment")) {
      caller = std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>();
    } else if (equals_ignoring_case(kind, "EcsContainer")) {
      caller = link_of_default_chain<Aws::Auth::GeneralHTTPCredentialsProvider>();
    } else if (equals_ignoring_case(kind, "Ec2InstanceMetadata")) {
      caller = link_of_default_chain<Aws::Auth::InstanceProfileCredentialsProvider>();
    }
    if (caller) return caller;
    throw InvalidInputError(
        formatted("{}: its {} gives no credentials here", failure,
                  kind.empty() ? "source_profile " + source.name : "credential_source " + kind));
  }

  CredentialsProvider assume(const AssumedRole& role, CredentialsProvider caller) const {
    if (role.seconds < kShortestSession || role.seconds > kLongestSession) {
      throw InvalidInputError(formatted(
          "cannot assume the role {}: duration_seconds and client.assume-role.timeout-sec take {} to {}",
          role.arn, kShortestSession, kLongestSession));
    }
    return std::make_shared<Aws::Auth::STSAssumeRoleCredentialsProvider>(
        role.arn, role.session_name.empty() ? "bergy" : role.session_name, role.external_id,
        static_cast<int>(role.seconds), make_sts_client(properties_, service_, std::move(caller), ""));
  }

  ProviderConfiguration configuration_for(const AwsProfile& profile) const {
    Aws::Client::ClientConfiguration client(kNoRegionLookup);
    configure_aws_client(client, properties_, service_);
    ProviderConfiguration config = client.credentialProviderConfig;
    config.profile = profile.name;
    config.region = client.region;
    config.imdsConfig.disableImds = false;
    config.imdsConfig.disableImdsV1 = client.disableImdsV1;
    config.loginCredentialProviderConfig.loginSession = profile.setting("login_session");
    return config;
  }

  const Properties& properties_;
  std::string_view service_;
  std::set<std::string> visited_;
};

}  // namespace

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> aws_credentials_provider(const Properties& properties,
                                                                            std::string_view service) {
  return ProviderChoice(properties, service).choose();
}

AwsIdentity aws_identity(const Properties& properties, std::string_view service) {
  struct Source {
    AwsSdk sdk = use_aws_sdk();
    CredentialsProvider provider;
  };
  const auto source = std::make_shared<Source>();
  source->provider = aws_credentials_provider(properties, service);
  Aws::Client::ClientConfiguration config(kNoRegionLookup);
  configure_aws_client(config, properties, service);
  return {config.region, [source, service = std::string(service)] {
            const Aws::Auth::AWSCredentials found =
                ask_abandonable([source] { return source->provider->GetAWSCredentials(); });
            if (found.IsEmpty()) {
              throw AccessDeniedError(
                  formatted("found no AWS credentials; set {0}.access-key-id and {0}.secret-access-key, or "
                            "those of AWS's own tools",
                            service));
            }
            return AwsCredentials{found.GetAWSAccessKeyId(), found.GetAWSSecretKey(),
                                  found.GetSessionToken()};
          }};
}

}  // namespace bergy::cloud
