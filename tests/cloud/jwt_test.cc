// Which keys and algorithms a token's signature is accepted with.
#include "cloud/jwt.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/rsa_key.h"

namespace bergy::cloud {
namespace {

constexpr std::chrono::seconds kMinute{60};

TEST(Jwt, IsSignedOnlyWithItsSecretAndAlgorithm) {
  Jwt token(sign_hs256({{"sub", "a\"é"}}, kMinute, "secret"));
  const JsonDocument claims(token.claims);
  EXPECT_EQ(claims.root()["sub"].as_view(), "a\"é");
  EXPECT_THAT(claims.root()["exp"].as_int64() - claims.root()["iat"].as_int64(), testing::AnyOf(60, 61));
  EXPECT_TRUE(token.is_signed_with("secret"));
  EXPECT_FALSE(token.is_signed_with("other"));
  EXPECT_FALSE(Jwt(token.signed_text + '.').is_signed_with("secret"));
  token.algorithm = "none";
  EXPECT_FALSE(token.is_signed_with("secret"));
}

TEST(Jwt, IsSignedOnlyByTheKeyThatItNames) {
  const test::RsaKey key;
  const JwtKeys keys(JsonDocument(key.key_set("k1")).root());
  EXPECT_TRUE(keys.have_signed(Jwt(sign_rs256({}, kMinute, "k1", key.pem))));
  EXPECT_TRUE(keys.have_signed(Jwt(sign_rs256({}, kMinute, "", key.pem))));
  EXPECT_FALSE(keys.have_signed(Jwt(sign_rs256({}, kMinute, "k2", key.pem))));
  EXPECT_FALSE(keys.have_signed(Jwt(sign_rs256({}, kMinute, "k1", test::RsaKey().pem))));
  EXPECT_FALSE(keys.have_signed(Jwt(sign_hs256({}, kMinute, key.modulus))));
}

TEST(Jwt, RefusesWhatIsNoToken) {
  const std::string header = to_base64url(R"({"alg":"HS256"})");
  for (const std::string& text :
       {std::string(), header, header + ".e30", header + ".e30.a.b", header + ".W10.",
        std::string("e30.e30."), header + '.' + to_base64url(std::string(100'000, '[')) + '.'})
    EXPECT_ERROR(Jwt(text).claims, CorruptFileError, "not a JSON Web Token");
  EXPECT_ERROR(sign_rs256({}, kMinute, "", "no key"), InvalidInputError, "not an RSA key");
}

}  // namespace
}  // namespace bergy::cloud
