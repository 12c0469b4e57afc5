// Proxies, time-outs, authorities and busy servers, for every store.
#include "cloud/transport.h"

#include <gtest/gtest.h>

#include "base/encodings.h"
#include "cloud/file_ios.h"
#include "support/errors.h"
#include "support/scoped_variable.h"
#include "support/stand_in.h"
#include "support/temp_dir.h"

namespace bergy::cloud {
namespace {

using namespace std::chrono_literals;

const Properties kObjectOfService{
    {"s3", "s3://lake/a"}, {"gcs", "gs://lake/a"}, {"adls", "abfs://lake@me/a"}};

std::shared_ptr<FileIO> every_store_at(const std::string& url, Properties more) {
  more.insert({{"s3.endpoint", url},
               {"s3.region", "us-east-1"},
               {"s3.access-key-id", "id"},
               {"s3.secret-access-key", "s"},
               {"gcs.service.host", url},
               {"gcs.no-auth", "true"},
               {"adls.connection-string", url},
               {"adls.anon", "true"}});
  return make_file_io(more);
}

TEST(Transport, EveryStoreGoesThroughItsProxy) {
  const test::ScopedVariable lower("no_proxy", "");
  const test::ScopedVariable upper("NO_PROXY", "");
  const test::StandIn store([](test::Asked&) { return server::Response{404}; });
  const test::StandIn proxy([](test::Asked&) { return server::Response{403}; });
  for (const auto& [key, service] : Properties{{"s3.proxy-uri", "s3"},
                                               {"http-client.proxy-endpoint", "s3"},
                                               {"gcs.proxy-uri", "gcs"},
                                               {"adls.proxy-uri", "adls"}}) {
    const size_t before = proxy.asked().size();
    const auto io = every_store_at(
        store.url(), {{key, "http://me:p%40ss@" + proxy.host()}, {service + ".retry.num-retries", "0"}});
    EXPECT_THROW(io->replace(kObjectOfService.at(service), "1"), IoError);
    ASSERT_EQ(proxy.asked().size(), before + 1) << key;
    EXPECT_THAT(proxy.asked().back().path, testing::HasSubstr(store.host())) << key;
    EXPECT_EQ(proxy.asked().back().headers["proxy-authorization"], "Basic " + to_base64("me:p@ss")) << key;
  }
  EXPECT_TRUE(store.asked().empty());
}

TEST(Transport, EveryStoreHeedsRetryAfterAndItsOwnCount) {
  std::atomic<bool> asks_to_wait = true;
  const test::StandIn store([&](test::Asked&) {
    return server::Response{503, "busy", "text/plain", {{asks_to_wait ? "Retry-After" : "X-Other", "3600"}}};
  });
  for (const auto& [service, object] : kObjectOfService) {
    asks_to_wait = true;
    EXPECT_ERROR(every_store_at(store.url(), {})->replace(object, "1"), IoError,
                 "asks to wait 3600 s; to wait longer, raise " + service + ".retry.total-timeout-ms");
    asks_to_wait = false;
    const Properties retries{{service + ".retry.num-retries", "14"}, {service + ".retry.max-wait-ms", "0"}};
    EXPECT_ERROR(every_store_at(store.url(), retries)->replace(object, "1"), IoError, "tried 15 times");
  }
}

TEST(Transport, RetryAfterIsSecondsOrADateByTheServersClock) {
  EXPECT_EQ(busy_from({500, {{"retry-after", "7"}}}).value().retry_after, 7s);
  const Headers dated{{"retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"},
                      {"date", "Wed, 21 Oct 2015 07:27:30 GMT"}};
  EXPECT_EQ(busy_from({429, dated}).value().retry_after, 30s);
  EXPECT_EQ(busy_from({429, {{"retry-after", "-5"}}}).value().retry_after, 0s);
  EXPECT_EQ(busy_from({503, {{"retry-after", "soon"}}}).value().retry_after, std::nullopt);
  EXPECT_FALSE(busy_from({502}));
}

TEST(Transport, TimeOutsHaveJavasNamesAndPyIcebergs) {
  Properties properties{{"http-client.apache.connection-timeout-ms", "1500"},
                        {"http-client.urlconnection.socket-timeout-ms", "2500"},
                        {"rest.client.socket-timeout-ms", "9"}};
  EXPECT_EQ(transport_for(properties, "s3").connect_ms, 1500);
  EXPECT_EQ(transport_for(properties, "s3").silence_ms, 2500);
  EXPECT_EQ(transport_for(properties, "gcs").silence_ms, 20'000);
  EXPECT_EQ(transport_for(properties, "rest").silence_ms, 9);
  properties.insert({{"s3.connect-timeout", "0.5"}, {"s3.request-timeout", "60.0"}});
  EXPECT_EQ(transport_for(properties, "s3").connect_ms, 500);
  EXPECT_EQ(transport_for(properties, "s3").silence_ms, 60'000);
  EXPECT_ERROR(transport_for({{"s3.connect-timeout", "0"}}, "s3"), InvalidInputError, "s3.connect-timeout");
}

TEST(Transport, AProxyMustBeAUrl) {
  const Properties java{{"rest.client.proxy.hostname", "proxy"}, {"rest.client.proxy.port", "3128"}};
  EXPECT_EQ(transport_for(java, "rest").proxy.value().url(), "http://proxy:3128");
  EXPECT_FALSE(transport_for(java, "s3").proxy);
  EXPECT_ERROR(transport_for({{"s3.proxy-uri", "socks5://me:secret@proxy"}}, "s3"), InvalidInputError,
               "s3.proxy-uri must be a URL");
}

TEST(Transport, StoresTrustTheCatalogsAuthoritiesBesideTheUsualOnes) {
  const test::TempDir folder;
  test::write_file(folder / "own", "own");
  test::write_file(folder / "usual", "usual");
  const test::ScopedVariable usual("SSL_CERT_FILE", folder / "usual");
  const Properties properties{{"ssl.cabundle", folder / "own"}};
  EXPECT_EQ(transport_for(properties, "rest").ca_file, folder / "own");
  EXPECT_EQ(local_file_io()->read_all(transport_for(properties, "adls").ca_file), "own\nusual\n");
  EXPECT_ERROR(transport_for({{"ssl.cabundle", folder / "none"}}, "gcs"), InvalidInputError, folder / "none");
}

}  // namespace
}  // namespace bergy::cloud
