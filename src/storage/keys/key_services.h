// Joins a key service to a FileIO, and spares a remote one most calls.
#pragma once

#include <memory>

#include "bergy/encryption.h"

namespace bergy {

/// Keeps what `service` has wrapped or unwrapped for five minutes, in memory.
std::shared_ptr<KeyService> remembering(std::shared_ptr<KeyService> service);

/// As `with_key_service`, but it remembers nothing.
std::shared_ptr<FileIO> joined_with_keys(std::shared_ptr<FileIO> io, std::shared_ptr<KeyService> service);

}  // namespace bergy
