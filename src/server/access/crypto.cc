#include "server/access/crypto.h"

#include <openssl/core_names.h>
#include <openssl/ecdsa.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/sha.h>
#include <algorithm>
#include <memory>

#include "base/encodings.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::server {
namespace {

template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using PublicKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
BIGNUM* new_number(std::string_view bytes) {
  return BN_bin2bn(bytes_in(bytes), static_cast<int>(bytes.size()), nullptr);
}

PublicKey public_key(Json json, bool is_rsa) {
  const auto member = [&](std::string_view name) {
    return from_base64url(string_or_empty(json, name)).value_or("");
  };
  const Owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder(OSSL_PARAM_BLD_new());
  const Owned<BIGNUM, BN_free> modulus(new_number(member("n")));
  const Owned<BIGNUM, BN_free> exponent(new_number(member("e")));
  const std::string curve = string_or_empty(json, "crv");
  const std::string point = '\4' + member("x") + member("y");
  if (is_rsa) {
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  const Owned<OSSL_PARAM, OSSL_PARAM_free> parameters(OSSL_PARAM_BLD_to_param(builder.get()));
  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, is_rsa ? "RSA" : "EC", nullptr));
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return {key, EVP_PKEY_free};
}

/// A JWT has the two numbers side by side, and OpenSSL wants DER.
std::string as_der(std::string_view signature) {
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair(ECDSA_SIG_new());
  const size_t half = signature.size() / 2;
  ECDSA_SIG_set0(pair.get(), new_number(signature.substr(0, half)), new_number(signature.substr(half)));
  std::string der(i2d_ECDSA_SIG(pair.get(), nullptr), '\0');
  unsigned char* out = room_in(der);
  i2d_ECDSA_SIG(pair.get(), &out);
  return der;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_in(bytes), bytes.size(), room_in(digest));
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_in(bytes), bytes.size(),
           room_in(digest), nullptr) == nullptr)
    throw IoError("OpenSSL cannot compute an HMAC");
  return digest;
}

bool are_same_secret(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

bool has_signed(Json key, std::string_view algorithm, std::string_view bytes, std::string_view signature) {
  const bool is_rsa = algorithm == "RS256" || algorithm == "RS384" || algorithm == "RS512";
  if (!is_rsa && algorithm != "ES256" && algorithm != "ES384") return false;
  if (string_or_empty(key, "kty") != (is_rsa ? "RSA" : "EC")) return false;
  const PublicKey parsed = public_key(key, is_rsa);
  const std::string encoded = is_rsa ? std::string(signature) : as_der(signature);
  const std::string digest = "SHA" + std::string(algorithm.substr(2));
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  return parsed &&
         EVP_DigestVerifyInit_ex(context.get(), nullptr, digest.c_str(), nullptr, nullptr, parsed.get(),
                                 nullptr) == 1 &&
         EVP_DigestVerify(context.get(), bytes_in(encoded), encoded.size(), bytes_in(bytes), bytes.size()) ==
             1;
}

}  // namespace bergy::server
