#include <gmock/gmock.h>

#include "bergy/error.h"
#include "bergy/sync.h"

namespace bergy {
namespace {

TEST(SyncSources, AKafkaUrlIsBrokersAndATopicAlone) {
  Catalog catalog = open_catalog();
  for (const char* url : {"kafka://127.0.0.1:1", "kafka:///orders", "kafka://127.0.0.1:x/orders",
                          "kafka://app:secret@127.0.0.1:1/orders", "kafka://127.0.0.1:1/orders?a=secret"}) {
    EXPECT_THAT([&] { sync(catalog, url, "orders"); },
                testing::ThrowsMessage<InvalidInputError>(testing::AllOf(
                    testing::HasSubstr("a topic is named as"), testing::Not(testing::HasSubstr("secret")))));
  }
}

TEST(SyncSources, KafkasOptionsAreRefusedElsewhere) {
  Catalog catalog = open_catalog();
  EXPECT_THAT([&] { sync(catalog, "landing/*.csv", "orders", {.route_by = "kind"}); },
              testing::ThrowsMessage<InvalidInputError>(testing::HasSubstr("only for a kafka:// source")));
}

}  // namespace
}  // namespace bergy
