// The hashes, Base64 and signature checks that tokens and secrets need.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace bergy::server {

std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
/// In a time that does not tell where they differ.
bool are_same_secret(std::string_view left, std::string_view right);

/// Whether the JSON Web Key signed the bytes. It knows RS256, RS384, RS512, ES256 and ES384.
bool has_signed(Json key, std::string_view algorithm, std::string_view bytes, std::string_view signature);

}  // namespace bergy::server
