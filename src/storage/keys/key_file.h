// A key service whose master keys lie in a local file.
#pragma once

#include <memory>
#include <string>

#include "bergy/encryption.h"

namespace bergy {

/// Each line is an id, a space and a key in Base64. The file is read at each call, so a key that is taken out
/// of it is gone at once.
std::shared_ptr<KeyService> make_key_file_service(std::string path);

}  // namespace bergy
