#include "cloud/digests.h"

#include <openssl/evp.h>

#include <array>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::cloud {
namespace {

std::string digest_of(const char* algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm, nullptr, bytes.data(), bytes.size(), digest.data(), &size) != 1)
    throw UnsupportedError(formatted("OpenSSL is configured without {}", algorithm));
  return {reinterpret_cast<const char*>(digest.data()), size};
}

}  // namespace

std::string md5_of(std::string_view bytes) { return digest_of("MD5", bytes); }

std::string sha256_of(std::string_view bytes) { return digest_of("SHA256", bytes); }

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  size_t size = 0;
  if (EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data(),
                digest.size(), &size) == nullptr)
    throw UnsupportedError("OpenSSL is configured without HMAC");
  return {reinterpret_cast<const char*>(digest.data()), size};
}

}  // namespace bergy::cloud
