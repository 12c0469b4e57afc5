#include "base/runtime/cache.h"

#include <gtest/gtest.h>

#include "bergy/runtime.h"

namespace bergy {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

/// It has room for three values.
class CacheTest : public testing::Test {
 protected:
  CacheTest() { cache::clear(); }
  ~CacheTest() override { cache::clear(); }

  static void add(const std::string& key) { cache::add(key, std::make_shared<std::string>(key), kMebibyte); }
  static bool has(const std::string& key) { return cache::find<std::string>(key) != nullptr; }

  /// As a reader uses the cache. Gives the keys that were there.
  static std::string scan(std::string_view keys) {
    std::string found;
    for (const char letter : keys) {
      const std::string key(1, letter);
      if (has(key)) {
        found += key;
      } else if (cache::is_worth_adding(key, kMebibyte)) {
        add(key);
      }
    }
    return found;
  }

  const Runtime::Scope scope{Runtime::process().share({.limits = {.memory_limit = 56 * kMebibyte}})};
};

TEST_F(CacheTest, DropsWhatWasUsedLeastLately) {
  for (const char* key : {"a", "b", "c"}) add(key);
  EXPECT_EQ(*cache::find<std::string>("a"), "a");
  add("d");
  EXPECT_EQ(scan("abcd"), "acd");
  EXPECT_LE(cache::bytes_held(), cache::capacity());
}

TEST_F(CacheTest, KeepsOnlyWhatIsWantedTwice) {
  EXPECT_EQ(scan("ab"), "");
  EXPECT_EQ(cache::bytes_held(), 0);
  EXPECT_EQ(scan("ab"), "");
  EXPECT_EQ(scan("ab"), "ab");
}

TEST_F(CacheTest, IsNotChurnedByAScanThatDoesNotFit) {
  for (int pass = 0; pass < 2; ++pass) scan("abcdefg");
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(scan("abcdefg"), "abc");
  for (int pass = 0; pass < 2; ++pass) scan("xy");
  EXPECT_EQ(scan("xy"), "xy");
}

TEST_F(CacheTest, ShrinksToALowerLimit) {
  for (const char* key : {"a", "b", "c"}) add(key);
  const Runtime::Scope lower(Runtime::current().share({.limits = {.memory_limit = 20 * kMebibyte}}));
  cache::trim();
  cache::add("large", std::make_shared<std::string>(), 2 * kMebibyte);
  EXPECT_FALSE(has("large"));
  EXPECT_EQ(scan("abc"), "c");
}

}  // namespace
}  // namespace bergy
