// Hashes and compares secrets.
#pragma once

#include <string>
#include <string_view>

namespace bergy::server {

/// In Base64 for URLs.
std::string sha256_text(std::string_view bytes);
/// In a time that does not tell where they differ.
bool are_same_secret(std::string_view left, std::string_view right);

}  // namespace bergy::server
