// The hashes that the clouds' protocols ask for, as raw bytes.
#pragma once

#include <string>
#include <string_view>

namespace bergy::cloud {

std::string md5_of(std::string_view bytes);
std::string sha256_of(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

}  // namespace bergy::cloud
