// Takes a table's storage settings, vended credentials and remote signing from a REST catalog.
#pragma once

#include <memory>

#include "catalog/rest/connection.h"
#include "cloud/file_ios.h"

namespace bergy::catalog::rest {

/// The member `storage-credentials`.
std::vector<StorageCredential> credentials_in(Json reply);

/// How to reach a table's files, by the LoadTableResult that `load` brought: its configuration, vended
/// credentials and remote signing.
cloud::StorageAccess table_access(const std::shared_ptr<const Connection>& connection,
                                  const Identifier& table, const Call& load, Json result);

}  // namespace bergy::catalog::rest
