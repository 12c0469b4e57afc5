// The HTTP client: what it sends, and how it tells failures apart.
#include "cloud/http.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

#include "base/runtime/cancellation.h"
#include "support/errors.h"
#include "support/stand_in.h"

namespace bergy::cloud {
namespace {

TEST(HttpClient, SendsBodiesAndFollowsNoRedirect) {
  const test::StandIn service([](test::Asked& asked) {
    return server::Response{
        307, asked.body, "text/plain", {{"Location", "/else"}, {"X-Twice", "a"}, {"x-twice", "b"}}};
  });
  HttpClient http({});
  for (const char* method : {"POST", "PUT"}) {
    HttpResponse reply = http.send({method, service.url() + "/p", {{"x-mine", "1"}}, std::string("a\0b", 3)});
    EXPECT_EQ(reply.status, 307);
    EXPECT_EQ(reply.body, std::string("a\0b", 3));
    EXPECT_THAT(reply.headers["x-twice"], testing::AnyOf("a, b", "b, a"));
    EXPECT_EQ(service.asked().back().method, method);
    EXPECT_EQ(service.asked().back().headers["x-mine"], "1");
  }
  EXPECT_EQ(service.asked().size(), 2);
}

TEST(HttpClient, SendsNothingWithABrokenHeaderOrAnotherProtocol) {
  const test::StandIn service([](test::Asked&) { return server::Response(); });
  HttpClient http({});
  EXPECT_ERROR(http.send({.url = service.url(), .headers = {{"a", "1\r\nb: 2"}}}), InvalidInputError,
               "line break");
  EXPECT_ERROR(http.send({.url = "ftp://" + service.host()}), IoError, "cannot reach");
  EXPECT_TRUE(service.asked().empty());
}

TEST(HttpClient, SaysThatACancelledRequestHasLeft) {
  std::atomic<bool> has_arrived = false;
  std::latch given_up(1);
  const test::StandIn service([&](test::Asked&) {
    has_arrived = true;
    given_up.wait();
    return server::Response();
  });
  const CancelScope scope([&] { return has_arrived.load(); });
  EXPECT_ERROR(HttpClient({}).send({"POST", service.url()}), LostReplyError,
               "no reply from " + service.url());
  given_up.count_down();
}

TEST(Urls, AreResolvedAndPrintedWithoutSecrets) {
  EXPECT_EQ(resolve_url("https://a/b/", "v1"), "https://a/b/v1");
  EXPECT_EQ(resolve_url("https://a/b", "http://c/d"), "http://c/d");
  EXPECT_EQ(printable_url("https://me:p/w@a/b?key=1#c"), "https://a/b");
}

}  // namespace
}  // namespace bergy::cloud
