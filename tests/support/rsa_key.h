// A new RSA key, for tests that sign tokens.
#pragma once

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>
#include <string>

#include "base/encodings.h"
#include "base/formatted.h"

namespace bergy::test {

struct RsaKey {
  RsaKey() {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_RSA_gen(1024), EVP_PKEY_free);
    const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    pem.resize(BIO_ctrl_pending(out.get()));
    BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
    BIGNUM* number = nullptr;
    EVP_PKEY_get_bn_param(key.get(), OSSL_PKEY_PARAM_RSA_N, &number);
    modulus.resize(BN_num_bytes(number));
    BN_bn2bin(number, reinterpret_cast<unsigned char*>(modulus.data()));
    BN_free(number);
  }

  /// A JSON Web Key Set, in which it follows a damaged key and one of an unknown kind.
  std::string key_set(const std::string& id) const {
    return formatted(
        R"({{"keys":[{{"kty":"EC"}},{{"kty":"OKP"}},{{"kty":"RSA","kid":"{}","n":"{}","e":"AQAB"}}]}})", id,
        to_base64url(modulus));
  }

  std::string pem;
  std::string modulus;
};

}  // namespace bergy::test
