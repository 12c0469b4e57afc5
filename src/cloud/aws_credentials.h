// Finds the region and keys for an AWS service, without exposing the SDK's types.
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

/// From `SERVICE.access-key-id` and the like, or the same under `client.`, or else AWS's default chain.
AwsIdentity aws_identity(const Properties& properties, std::string_view service);

}  // namespace bergy::cloud
