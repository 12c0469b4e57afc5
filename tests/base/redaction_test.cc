#include "base/redaction.h"

#include <gtest/gtest.h>

#include "bergy/error.h"

namespace bergy {
namespace {

TEST(RedactionTest, HidesPasswordsHoweverTheyAreWritten) {
  for (const auto& [message, shown] : std::map<std::string, std::string>{
           {"read postgresql://app:pw@db:5432/x: gone", "read postgresql://app:***@db:5432/x: gone"},
           {"https://me@corp:a/b@c?#@host", "https://me@corp:***@host"},
           {"http://u:1234@host and ftp://:pw@other", "http://u:***@host and ftp://:***@other"},
           {"/cwd/mysql:/app:two words@db/x", "/cwd/mysql:/app:***@db/x"},
           {"LINE 1: FROM 'mysql://app:secr...", "LINE 1: FROM 'mysql://app:***..."},
           {"'jdbc:postgresql://db/x?user=a&password=pw'", "'jdbc:postgresql://db/x?user=a&password=***'"},
           {"https://a/b?sv=1&sig=abc&X-Amz-Signature=d: no",
            "https://a/b?sv=1&sig=***&X-Amz-Signature=***: no"},
           {"host=db password=pw user=a", "host=db password=*** user=a"}}) {
    EXPECT_EQ(without_passwords(message), shown);
    EXPECT_EQ(without_passwords(shown), shown);
  }
}

TEST(RedactionTest, EveryErrorIsFreeOfThem) {
  EXPECT_STREQ(NotFoundError("no postgresql://app:pw@db").what(), "no postgresql://app:***@db");
}

TEST(RedactionTest, LeavesOtherMessagesAlone) {
  for (const std::string message :
       {"abfss://lake@account.dfs.core.windows.net/t:1@2", "http://host:8181/v1/namespaces/a@b",
        "http://[::1]:8181/a@b", "s3://lake: denied to me@corp", "http://host:8181: refused me@corp",
        "file:/data/hour=10:00/token=7/a@b", "set token=... or a:/", ""}) {
    EXPECT_EQ(without_passwords(message), message);
  }
}

}  // namespace
}  // namespace bergy
