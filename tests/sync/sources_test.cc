#include <gmock/gmock.h>

#include "bergy/error.h"
#include "bergy/sync.h"

namespace bergy {
namespace {

TEST(SyncSources, KafkaIsNotSupported) {
  Catalog catalog = open_catalog();
  EXPECT_THAT([&] { sync(catalog, "kafka://127.0.0.1:9092/orders", "orders"); },
              testing::ThrowsMessage<UnsupportedError>(testing::HasSubstr("Kafka is not supported")));
}

}  // namespace
}  // namespace bergy
