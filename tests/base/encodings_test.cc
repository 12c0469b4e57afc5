// Base64, percent-coding and JSON's strings.
#include "base/encodings.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "support/errors.h"

namespace bergy {
namespace {

TEST(Base64, GoesBothWaysAtEveryLength) {
  const Properties examples{
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xfb\xff\xbf!", "+/+/IQ=="}};
  for (const auto& [bytes, text] : examples) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
    EXPECT_EQ(from_base64url(text), bytes);
    EXPECT_EQ(from_base64url(to_base64url(bytes)), bytes);
  }
  EXPECT_EQ(to_base64url("\xfb\xff\xbf!"), "-_-_IQ");
}

TEST(Base64, RefusesWhatIsNotExactlyThat) {
  for (const char* text :
       {"Zg", "Zg=", "Z===", "====", "Zm9v====", "Zg==Zg==", "Zm9v    ", "Zm9v----", "Zm_v", "Zm?v", "Zmé"})
    EXPECT_EQ(from_base64(text), std::nullopt) << text;
  EXPECT_EQ(from_base64url("Zm9vZ"), std::nullopt);
}

TEST(PercentCoding, EscapesBytesAndLeavesWhatIsNoEscape) {
  EXPECT_EQ(percent_encode("a/b c+é-._~*"), "a%2Fb%20c%2B%C3%A9-._~%2A");
  EXPECT_EQ(percent_encode("~*", "*"), "%7E*");
  EXPECT_EQ(percent_decode("a%2fb+%C3%A9%2541%zz%4"), "a/b+é%41%zz%4");
  EXPECT_EQ(to_form({{"a b", "1&2"}, {"c", ""}}), "a%20b=1%262&c=");
}

TEST(JsonText, EscapesQuotesAndControlCharacters) {
  const std::string text = "\"é\\\n\t";
  EXPECT_EQ(json_string(text), R"("\"é\\\n\u0009")");
  EXPECT_EQ(JsonDocument(json_string(text)).root().as_view(), text);
}

TEST(JsonText, HasALimitOnItsDepth) {
  EXPECT_EQ(JsonDocument("[[[1]]]", 3).root().to_text(), "[[[1]]]");
  EXPECT_ERROR(JsonDocument("[[[[1]]]]", 3), CorruptFileError, "nested 3 deep at most");
}

}  // namespace
}  // namespace bergy
