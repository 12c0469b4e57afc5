#include <gmock/gmock.h>

#include "storage/objects/metadata_cache.h"
#include "storage/objects/object_input.h"

namespace bergy {
namespace {

std::vector<std::pair<int64_t, int64_t>> requests_for(const std::vector<ByteRange>& ranges) {
  std::vector<std::pair<int64_t, int64_t>> requests;
  for (const ByteRange range : plan_requests(ranges)) requests.emplace_back(range.offset, range.size);
  return requests;
}

TEST(ObjectInputTest, NeighboursAreJoinedAndLargeRangesCut) {
  using testing::Pair;
  EXPECT_THAT(requests_for({{5000, 10}, {0, 100}, {50, 10}, {3 << 20, 9 << 20}}),
              testing::ElementsAre(Pair(0, 5010), Pair(3 << 20, 8 << 20), Pair(11 << 20, 1 << 20)));
}

TEST(MetadataCacheTest, KeepsOnlyWhatCannotChange) {
  const std::string uuid = "0b5c1e6a-7f00-4d6e-9a3b-0123456789ab";
  for (const std::string& name :
       {uuid + "-m0.avro", "snap-1-1-" + uuid + ".avro", "00001-" + uuid + ".metadata.json"})
    EXPECT_TRUE(MetadataCache::is_cacheable("s3://b/t/" + name)) << name;
  for (const std::string& name :
       {uuid + "/v3.metadata.json", "00000-0-" + uuid + "-00001.avro", uuid + ".parquet"})
    EXPECT_FALSE(MetadataCache::is_cacheable("s3://b/t/" + name)) << name;
}

TEST(MetadataCacheTest, DropsWhatWasUsedLeastRecently) {
  MetadataCache cache(10);
  const auto bytes = [](size_t size) { return std::make_shared<const std::string>(size, 'x'); };
  cache.add("a", bytes(4));
  cache.add("b", bytes(4));
  cache.find("a");
  cache.add("c", bytes(4));
  cache.add("too large", bytes(11));
  EXPECT_TRUE(cache.find("a") && cache.find("c"));
  EXPECT_FALSE(cache.find("b") || cache.find("too large"));
}

}  // namespace
}  // namespace bergy
