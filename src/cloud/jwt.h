// Signs JSON Web Tokens and checks their signatures, with jwt-cpp.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"

namespace bergy::cloud {

/// These add the claims `iat` and `exp`.
std::string sign_hs256(const Properties& claims, std::chrono::seconds lifetime, const std::string& secret);
/// Throws InvalidInputError unless `private_key` is an RSA key in PEM.
std::string sign_rs256(const Properties& claims, std::chrono::seconds lifetime, const std::string& key_id,
                       const std::string& private_key);

/// A token that is taken apart, but not yet trusted.
struct Jwt {
  /// Throws CorruptFileError.
  explicit Jwt(const std::string& token);

  bool is_signed_with(const std::string& hs256_secret) const;

  std::string algorithm;
  std::string key_id;
  /// As JSON.
  std::string claims;
  std::string signed_text;
  std::string signature;
};

/// The public keys of an issuer, for RS256, RS384, RS512, ES256 and ES384. Safe to share between threads.
class JwtKeys {
 public:
  /// From a JSON Web Key Set. Keys of other kinds, and damaged ones, are left out.
  explicit JwtKeys(Json key_set);

  /// By the key that the token names, or by any if it names none.
  bool have_signed(const Jwt& token) const;

 private:
  /// One for each key and each algorithm that fits it.
  std::vector<std::function<bool(const Jwt&)>> checks_;
};

}  // namespace bergy::cloud
