// Starts and stops the AWS SDK, and gives its clients their settings and credentials.
#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>

#include <memory>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy::cloud {

/// The SDK is initialised for as long as one of these lives. Declare it before any object of the SDK.
using AwsSdk = std::shared_ptr<const void>;
AwsSdk use_aws_sdk();

/// Keeps the SDK from asking the instance metadata service for a region, which off EC2 takes seconds.
constexpr Aws::Client::ClientConfigurationInitValues kNoRegionLookup{.shouldDisableIMDS = true};

/// Sets the profile, the time-outs, the certificates and the region, which is us-east-1 if none is
/// configured. Turns the SDK's own retries off.
void configure_aws_client(Aws::Client::ClientConfiguration& config, const Properties& properties,
                          std::string_view service);

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> aws_credentials_provider(const Properties& properties,
                                                                            std::string_view service);

}  // namespace bergy::cloud
