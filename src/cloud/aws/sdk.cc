#include "cloud/aws/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>

#include <mutex>

#include "cloud/aws/profile.h"
#include "cloud/transport.h"
#include "storage/retry.h"

namespace bergy::cloud {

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
  const AwsProfile profile = AwsProfile::of(properties, service);
  config.profileName = profile.name;
  config.useFIPS = profile.wants_fips();
  config.useDualStack = profile.wants_dual_stack();
  config.region = configured_aws_region(properties, service).value_or("aws-global");
  if (config.region == "aws-global") config.region = "us-east-1";
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.connectTimeoutMs = milliseconds(kConnectTimeout).count();
  config.requestTimeoutMs = milliseconds(kStallTimeout).count();
  config.maxConnections = 128;
  config.allowSystemProxy = true;
  config.disableExpectHeader = true;
  config.caFile = transport_for({}, "s3").ca_file;  // Not `ssl.cabundle`, which may be meant for the catalog.
}

}  // namespace bergy::cloud
