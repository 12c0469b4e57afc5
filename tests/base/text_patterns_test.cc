// UUIDs and significant digits in text.
#include "base/text_patterns.h"

#include <gtest/gtest.h>

namespace bergy {
namespace {

TEST(TextPatterns, FindsAWholeUuidInSmallLetters) {
  EXPECT_EQ(find_uuid("00000-3-b68a35a7-17ad-35b3-af2a-ae46edb4545a.parquet"), 8);
  EXPECT_EQ(find_uuid("b68a35a7-17ad-35b3-af2a-ae46edb4545a"), 0);
  EXPECT_EQ(find_uuid("b68a35a7-17ad-35b3-af2a-ae46edb4545"), std::nullopt);
  EXPECT_EQ(find_uuid("B68A35A7-17AD-35B3-AF2A-AE46EDB4545A"), std::nullopt);
}

TEST(TextPatterns, SignificantDigitsLeaveOutZerosAtTheEndsAndTheExponent) {
  EXPECT_EQ(significant_digits("-0.0120e5"), "12");
  EXPECT_EQ(significant_digits("+100.001E-30"), "100001");
  EXPECT_EQ(significant_digits("0.000"), "");
}

}  // namespace
}  // namespace bergy
