// Gets access tokens from Microsoft Entra, for a service that is not reached through Azure's SDK.
#pragma once

#include <functional>
#include <string>

#include "bergy/snapshot.h"

namespace bergy::cloud {

/// The result gives a token that is valid now, for `auth.entra.scopes` or else Azure Storage, or throws
/// AccessDeniedError. Any thread may call it. The identity is `auth.entra.managed_identity_client_id`, else
/// the application of `adls.client-secret`, else the first of Azure's default chain.
std::function<std::string()> entra_tokens(const Properties& properties);

}  // namespace bergy::cloud
