// Makes the key service that a catalog's properties name.
#pragma once

#include <memory>

#include "bergy/encryption.h"
#include "bergy/snapshot.h"

namespace bergy::cloud {

/// Null if they name none. A fault in them shows only when a key is needed, so plain tables still open.
std::shared_ptr<KeyService> configured_key_service(const Properties& properties);

/// AWS KMS. It looks for its region and credentials when it is first used.
std::shared_ptr<KeyService> make_aws_kms(Properties properties);

}  // namespace bergy::cloud
