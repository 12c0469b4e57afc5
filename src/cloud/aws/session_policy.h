// Writes the IAM policy that limits a role's session to some folders, and to the KMS keys of their objects.
#pragma once

#include <string>
#include <vector>

namespace bergy::cloud {

struct KmsKeys {
  /// ARNs, ids or aliases. The last two are taken to be in this region and in the role's account.
  std::vector<std::string> names;
  std::string region;
  /// Elsewhere, only whole ARNs count.
  bool is_at_aws = false;
};

/// The keys can be used only through S3. If none is named, all of the account's may decrypt and none encrypt.
std::string session_policy(const std::string& role, const std::vector<std::string>& folders,
                           const KmsKeys& keys, bool may_write);

}  // namespace bergy::cloud
