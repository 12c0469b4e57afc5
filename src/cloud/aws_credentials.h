// Finds the region, server and keys for an AWS service, without exposing the SDK's types.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy::cloud {

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
};

/// Who we are to one AWS service.
struct AwsIdentity {
  std::string region;
  /// Gives credentials that are valid now, or throws AccessDeniedError if there are none.
  std::function<AwsCredentials()> credentials;
};

/// From `SERVICE.access-key-id` and the like, or the same under `client.`, or else AWS's own settings. The
/// region is us-east-1 if none is configured.
AwsIdentity aws_identity(const Properties& properties, std::string_view service);

/// The same, for a service where each region has other contents, so that a guess would do harm. If no region
/// is configured, it asks the EC2 instance. Throws InvalidInputError if that has none either.
AwsIdentity regional_aws_identity(const Properties& properties, std::string_view service);

/// The URL of Glue or STS: `SERVICE.endpoint`, or else what AWS's own settings say. `family` is the service
/// whose properties name the profile.
std::string aws_endpoint(const Properties& properties, std::string_view family, std::string_view service,
                         std::string_view region);

}  // namespace bergy::cloud
