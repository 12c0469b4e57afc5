#include "server/access/crypto.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/encodings.h"

namespace bergy::server {

std::string sha256_text(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return to_base64url(digest);
}

bool are_same_secret(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace bergy::server
