// Proves an AWS identity to Google, for an external account whose credentials come from AWS.
#pragma once

#include <string>

#include "base/json.h"
#include "cloud/http.h"

namespace bergy::cloud {

/// A signed call of AWS's GetCallerIdentity, which is not sent: Google makes it. `source` is the account's
/// `credential_source`. The keys and the region are the environment's, or else the EC2 instance's.
std::string aws_subject_token(HttpClient& http, Json source, const std::string& audience);

/// The headers of that call, for a `url` whose query is encoded. `time` is as in `20260101T000000Z`.
Headers sign_caller_identity(const std::string& url, const std::string& audience, const SigV4& identity,
                             const std::string& time);

}  // namespace bergy::cloud
