#include "cloud/aws/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/identity-management/auth/STSAssumeRoleCredentialsProvider.h>

#include <cstdlib>
#include <mutex>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "cloud/aws/sts.h"
#include "cloud/aws_credentials.h"
#include "cloud/http.h"

namespace bergy::cloud {
namespace {

using CredentialsProvider = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

/// `SERVICE.NAME`, or else `client.NAME`.
std::optional<std::string> aws_property(const Properties& properties, std::string_view service,
                                        std::string_view name) {
  return first_property(properties, {formatted("{}.{}", service, name), formatted("client.{}", name)});
}

CredentialsProvider base_credentials(const Properties& properties, std::string_view service) {
  // One credential is never put together from two families of properties.
  for (const std::string_view family : {service, std::string_view("client")}) {
    const Properties own = properties_under(properties, formatted("{}.", family));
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
  if (const auto profile = aws_property(properties, service, "profile-name")) {
    Aws::Client::ClientConfiguration::CredentialProviderConfiguration config;
    config.profile = *profile;
    return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(config);
  }
  return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
}

}  // namespace

AwsSdk use_aws_sdk() {
  static std::mutex mutex;
  static std::weak_ptr<const void> current;
  const std::scoped_lock lock(mutex);
  if (AwsSdk sdk = current.lock()) return sdk;
  auto options = std::make_unique<Aws::SDKOptions>();
  options->httpOptions.preservePathSeparators = true;  // `a//b` and `a/b` are two keys.
  options->httpOptions.installSigPipeHandler = true;
  // The SDK would start a thread for every two cores, though requests go through libcurl on the caller's.
  options->ioOptions.clientBootstrap_create_fn = [] {
    Aws::Crt::Io::EventLoopGroup loops(1);
    Aws::Crt::Io::DefaultHostResolver resolver(loops, /*maxHosts=*/8, /*maxTTL=*/30);
    auto bootstrap = std::make_shared<Aws::Crt::Io::ClientBootstrap>(loops, resolver);
    bootstrap->EnableBlockingShutdown();
    return bootstrap;
  };
  Aws::InitAPI(*options);
  AwsSdk sdk(options.release(), [](const Aws::SDKOptions* used) {
    Aws::ShutdownAPI(*std::unique_ptr<const Aws::SDKOptions>(used));
  });
  current = sdk;
  return sdk;
}

void configure_aws_client(Aws::Client::ClientConfiguration& config, const Properties& properties,
                          std::string_view service) {
  using std::chrono::milliseconds;
  if (const auto region = aws_property(properties, service, "region")) config.region = *region;
  if (config.region.empty() || config.region == "aws-global") config.region = "us-east-1";
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.connectTimeoutMs = milliseconds(kConnectTimeout).count();
  config.requestTimeoutMs = milliseconds(kStallTimeout).count();
  config.maxConnections = 128;
  config.allowSystemProxy = true;
  config.disableExpectHeader = true;
  const char* aws_bundle = std::getenv("AWS_CA_BUNDLE");
  config.caFile =
      aws_bundle != nullptr && !properties.contains("ssl.cabundle") ? aws_bundle : ca_bundle(properties);
}

CredentialsProvider aws_credentials_provider(const Properties& properties, std::string_view service) {
  CredentialsProvider base = base_credentials(properties, service);
  auto role = aws_property(properties, service, "role-arn");
  if (!role) role = first_property(properties, {"client.assume-role.arn"});
  if (!role) return base;

  const std::string session =
      aws_property(properties, service, "role-session-name")
          .value_or(string_property(properties, "client.assume-role.session-name", "bergy"));
  return std::make_shared<Aws::Auth::STSAssumeRoleCredentialsProvider>(
      *role, session, string_property(properties, "client.assume-role.external-id", ""),
      Aws::Auth::DEFAULT_CREDS_LOAD_FREQ_SECONDS,
      make_sts_client(properties, service, base, string_property(properties, "sts.endpoint", "")));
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
