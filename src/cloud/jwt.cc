#include "cloud/jwt.h"

#include <jwt-cpp/jwt.h>

#include <algorithm>

#include "base/encodings.h"
#include "bergy/error.h"

namespace bergy::cloud {
namespace {

auto unsigned_token(const Properties& claims, std::chrono::seconds lifetime) {
  const auto now = std::chrono::system_clock::now();
  auto token = jwt::create().set_type("JWT").set_issued_at(now);
  // Rounded up, so that it lasts at least as long as promised.
  token.set_expires_at(std::chrono::ceil<std::chrono::seconds>(now) + lifetime);
  for (const auto& [name, value] : claims) token.set_payload_claim(name, jwt::claim(value));
  return token;
}

std::string decode_token_part(const std::string& text) {
  constexpr int kMostBrackets = 256;  // The library's JSON parser recurses without a limit.
  const std::optional<std::string> bytes = from_base64url(text);
  if (!bytes || std::ranges::count_if(*bytes, [](char c) { return c == '[' || c == '{'; }) > kMostBrackets)
    throw CorruptFileError("a part is not Base64, or holds too many arrays and objects");
  return *bytes;
}

template <typename Algorithm>
std::function<bool(const Jwt&)> signature_check(const std::string& key_id, const std::string& public_key) {
  return [key_id, algorithm = Algorithm(public_key)](const Jwt& token) {
    if (token.algorithm != algorithm.name() || (!token.key_id.empty() && token.key_id != key_id))
      return false;
    std::error_code error;
    algorithm.verify(token.signed_text, token.signature, error);
    return !error;
  };
}

}  // namespace

std::string sign_hs256(const Properties& claims, std::chrono::seconds lifetime, const std::string& secret) {
  return unsigned_token(claims, lifetime).sign(jwt::algorithm::hs256(secret), to_base64url);
}

std::string sign_rs256(const Properties& claims, std::chrono::seconds lifetime, const std::string& key_id,
                       const std::string& private_key) {
  try {
    auto token = unsigned_token(claims, lifetime);
    if (!key_id.empty()) token.set_key_id(key_id);
    return token.sign(jwt::algorithm::rs256("", private_key), to_base64url);
  } catch (const std::system_error&) {
    throw InvalidInputError("the private key is not an RSA key in PEM");
  }
}

Jwt::Jwt(const std::string& token) {
  try {
    const auto parts = jwt::decode(token, decode_token_part);
    algorithm = parts.get_algorithm();
    if (parts.has_key_id()) key_id = parts.get_key_id();
    claims = parts.get_payload();
    signed_text = token.substr(0, token.rfind('.'));
    signature = parts.get_signature();
  } catch (const std::exception& error) {
    throw CorruptFileError(std::string("it is not a JSON Web Token: ") + error.what());
  }
}

bool Jwt::is_signed_with(const std::string& hs256_secret) const {
  std::error_code error;
  const std::string expected = jwt::algorithm::hs256(hs256_secret).sign(signed_text, error);
  // The library's own comparison does not promise to take constant time.
  return !error && algorithm == "HS256" && signature.size() == expected.size() &&
         CRYPTO_memcmp(signature.data(), expected.data(), expected.size()) == 0;
}

JwtKeys::JwtKeys(Json key_set) {
  using namespace jwt::algorithm;
  for (const Json key : key_set["keys"].items()) {
    // Some providers pad their numbers, or use the standard alphabet.
    const auto number = [&](std::string_view name) {
      return to_base64url(from_base64url(key[name].as_view()).value_or(""));
    };
    try {
      const std::string id = string_or_empty(key, "kid");
      if (key["kty"].as_view() == "RSA") {
        const std::string pem = jwt::helper::create_public_key_from_rsa_components(number("n"), number("e"));
        checks_.insert(checks_.end(), {signature_check<rs256>(id, pem), signature_check<rs384>(id, pem),
                                       signature_check<rs512>(id, pem)});
      } else if (key["kty"].as_view() == "EC") {
        const std::string curve = key["crv"].as_string();
        const std::string pem =
            jwt::helper::create_public_key_from_ec_components(curve, number("x"), number("y"));
        checks_.push_back(curve == "P-256" ? signature_check<es256>(id, pem)
                                           : signature_check<es384>(id, pem));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the other keys still serve.
    }
  }
}

bool JwtKeys::have_signed(const Jwt& token) const {
  return std::ranges::any_of(checks_, [&](const auto& check) { return check(token); });
}

}  // namespace bergy::cloud
