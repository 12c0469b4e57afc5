// The disk cache, between a FileIO and a store in memory that counts what it sends.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <map>
#include <random>

#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/storage/caching.h"
#include "storage/objects/object_file_io.h"
#include "support/errors.h"
#include "support/scoped_variable.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

namespace fs = std::filesystem;

struct CountingStore final : ObjectStore {
  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    if (denies) throw AccessDeniedError("denied");
    if (!objects.contains(path.key)) throw NotFoundError("gone");
    const std::string& bytes = objects.at(path.key);
    if (range && range->offset >= std::ssize(bytes)) return {"", std::ssize(bytes)};
    ObjectBytes reply{range ? bytes.substr(range->offset, range->size) : bytes, std::ssize(bytes), version};
    bytes_sent += std::ssize(reply.bytes);
    return reply;
  }
  void remove(const ObjectPath&, std::span<const std::string> keys) override {
    for (const std::string& key : keys) objects.erase(key);
  }
  ObjectOrigin origin_of(const ObjectPath&) const override { return origin; }
  const RetryPolicy& retry_policy() const override { return retries; }
  size_t most_keys_to_remove() const override { return 1; }

  int64_t size_of(const ObjectPath&) override { return 0; }
  ObjectPage list(const ObjectPath&, bool, const std::string&) override { return {}; }
  void put(const ObjectPath&, std::string_view) override {}
  bool put_if_absent(const ObjectPath&, std::string_view) override { return false; }
  Upload begin_upload(const ObjectPath&) override { return {}; }
  std::string put_part(const ObjectPath&, const Upload&, const UploadPart&) override { return {}; }
  void complete_upload(const ObjectPath&, const Upload&, const std::vector<std::string>&) override {}
  void abort_upload(const ObjectPath&, const Upload&) override {}

  std::map<std::string, std::string> objects;
  std::string version = "1";
  ObjectOrigin origin{"one"};
  bool denies = false;
  std::atomic<int64_t> bytes_sent = 0;
  RetryPolicy retries;
};

struct CountingStores final : StoreSource {
  std::shared_ptr<ObjectStore> store_for(const std::string&) override { return store; }
  bool renew(const std::string&, const ObjectStore&) override { return false; }

  std::shared_ptr<CountingStore> store = std::make_shared<CountingStore>();
};

class DiskCacheTest : public testing::Test {
 protected:
  static constexpr int64_t kSize = (3 << 20) + 12'345;
  static constexpr auto kManifest = "0b5c1e6a-7f00-4d6e-9a3b-0123456789ab-m0.avro";

  void SetUp() override { put("a"); }
  void TearDown() override { disable_shortcuts(""); }

  void put(const std::string& key, int64_t size = kSize) {
    std::vector<uint64_t> words((size / 8) + 1);
    for (uint64_t& word : words) word = random();
    store.objects[key].assign(reinterpret_cast<const char*>(words.data()), size);
  }

  /// As a new process would have it.
  std::shared_ptr<FileIO> io() const {
    return make_object_file_io(
        stores, {std::make_shared<MetadataCache>(1 << 30),
                 DiskCache::from({{"bergy.disk-cache.directory", directory},
                                  {"bergy.disk-cache.max-total-bytes", std::to_string(capacity)}})});
  }

  /// Checks the bytes, and gives how many the store sent.
  int64_t cost_of_reading(const std::string& key, const std::shared_ptr<FileIO>& through = nullptr) {
    const int64_t before = store.bytes_sent;
    const std::string& expected = store.objects.at(key);
    EXPECT_TRUE((through ? through : io())->read_all("s3://b/" + key, std::ssize(expected)) == expected);
    return store.bytes_sent - before;
  }

  void read_at_random(const std::string& key, uint64_t seed) const {
    std::mt19937_64 choose(seed);
    const std::string& expected = store.objects.at(key);
    const auto some_range = [&] {
      const auto offset = static_cast<int64_t>(choose() % expected.size());
      const auto size = static_cast<int64_t>(choose() % (size_t{2} << choose() % 20));
      return ByteRange{offset, std::min(size, std::ssize(expected) - offset)};
    };
    // Manifests do not always record the right size.
    const auto hint = static_cast<int64_t>(choose() % 3 > 0 ? expected.size() : 1 + (choose() % (2 * kSize)));
    const auto file = io()->open("s3://b/" + key, hint);
    const std::vector<ByteRange> ranges{some_range(), some_range(), some_range()};
    const Prefetched held = file->prefetch(std::span(ranges).first(choose() % 4));
    for (const ByteRange range : ranges) {
      std::string bytes(range.size, '\0');
      file->read_at(range.offset, bytes);
      EXPECT_TRUE(bytes == expected.substr(range.offset, range.size)) << "seed " << seed;
    }
  }

  std::vector<std::string> copies() const { return home.files(".blocks"); }

  int64_t bytes_on_disk() const {
    int64_t bytes = 0;
    for (struct stat status{}; const std::string& name : copies())
      bytes += ::stat((home / name).c_str(), &status) == 0 ? status.st_blocks * 512 : 0;
    return bytes;
  }

  test::TempDir home;
  std::string directory = home / "caches/bergy";
  int64_t capacity = 1 << 30;
  std::shared_ptr<CountingStores> stores = std::make_shared<CountingStores>();
  CountingStore& store = *stores->store;
  std::mt19937_64 random{7};
};

TEST_F(DiskCacheTest, ReadingAgainFetchesOneByte) {
  put("small", 1000);
  put(kManifest, 200'000);
  for (const auto& [key, bytes] : store.objects) {
    EXPECT_GE(cost_of_reading(key), std::ssize(bytes));
    EXPECT_EQ(cost_of_reading(key), 1) << key;
  }
}

TEST_F(DiskCacheTest, OnlyTheStoreSaysWhoMayRead) {
  put(kManifest, 1000);
  for (const std::string key : {"a", kManifest}) {
    cost_of_reading(key);
    store.denies = true;
    EXPECT_ERROR(io()->open("s3://b/" + key, kSize)->size(), AccessDeniedError, key);
    EXPECT_ERROR(io()->open("s3://b/" + key, kSize)->version(), AccessDeniedError, key);
    store.denies = false;
    store.objects.erase(key);
    EXPECT_ERROR(io()->read_all("s3://b/" + key, kSize), NotFoundError, key);
  }
}

TEST_F(DiskCacheTest, AnotherServiceOrVersionIsAnotherObject) {
  put(kManifest);
  for (const std::string key : {"a", kManifest}) {
    cost_of_reading(key);
    put(key);
    store.version += "1";
    EXPECT_GE(cost_of_reading(key), kSize);
    put(key);
    store.origin.service += " more";
    EXPECT_GE(cost_of_reading(key), kSize);
  }
  const std::string version = io()->open("s3://b/a", kSize)->version();
  store.origin.service = "other";
  EXPECT_NE(io()->open("s3://b/a", kSize)->version(), version);
}

TEST_F(DiskCacheTest, KeepsNothingThatItShouldNot) {
  put(kManifest, 1000);
  for (const std::string key : {"a", kManifest}) {
    cost_of_reading(key, for_plain_files(io()));
    cost_of_reading(key, uncached(io()));
    store.origin.has_customer_key = true;
    cost_of_reading(key);
    store.origin.has_customer_key = false;
    store.version = "";
    cost_of_reading(key);
    store.version = "1";
    disable_shortcuts("disk_cache");
    cost_of_reading(key);
    disable_shortcuts("");
  }
  io()->read_all("s3://b/a");
  capacity = 0;
  cost_of_reading("a");
  EXPECT_FALSE(fs::exists(directory));
}

TEST_F(DiskCacheTest, ACheckSeesWhatIsStored) {
  put(kManifest);
  const std::shared_ptr<FileIO> lasting = io();
  for (const std::string key : {"a", kManifest}) {
    cost_of_reading(key, lasting);
    store.objects[key][100] ^= 1;  // Decay changes no version.
    EXPECT_GE(cost_of_reading(key, uncached(lasting)), kSize);
  }
  EXPECT_EQ(uncached(lasting)->open("s3://b/a", kSize)->version(), "");
  EXPECT_NE(for_plain_files(lasting)->open("s3://b/a", kSize)->version(), "");
}

TEST_F(DiskCacheTest, IsPrivateToTheUser) {
  cost_of_reading("a");
  const fs::path copy = home / copies().at(0);
  EXPECT_EQ(fs::status(copy).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(copy.parent_path()).permissions(), fs::perms::owner_all);
  fs::permissions(copy.parent_path(), fs::perms::others_all, fs::perm_options::add);
  put("b");
  EXPECT_GE(cost_of_reading("a") + cost_of_reading("b"), 2 * kSize);
  EXPECT_EQ(copies().size(), 1);
}

TEST_F(DiskCacheTest, RemovingAnObjectOrClearingLeavesNoCopy) {
  put("b");
  cost_of_reading("a");
  cost_of_reading("b");
  test::write_file(directory + "/other.blocks", "not ours");
  io()->remove("s3://b/a");
  EXPECT_EQ(copies().size(), 2);
  clear_disk_caches();
  EXPECT_THAT(copies(), testing::ElementsAre("caches/bergy/other.blocks"));
}

TEST_F(DiskCacheTest, DropsWhatWasUsedLongestAgo) {
  capacity = 7 << 19;
  for (const char* key : {"b", "c", "d", "e"}) put(key, 1 << 20);
  for (const char* key : {"b", "c", "d"}) cost_of_reading(key);
  for (const std::string& name : copies())
    fs::last_write_time(home / name, fs::file_time_type::clock::now() - std::chrono::hours(1));
  cost_of_reading("b");
  cost_of_reading("e");
  EXPECT_LE(bytes_on_disk(), capacity);
  EXPECT_EQ(cost_of_reading("b") + cost_of_reading("e"), 2);
}

TEST_F(DiskCacheTest, ADiskThatTakesNothingOnlyCostsTime) {
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit low{1000, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &low), 0);
  const int64_t cost = cost_of_reading("a") + cost_of_reading("a");
  ::setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_GE(cost, 2 * kSize);

  test::write_file(home / "file", "");
  directory = home / "file/below";
  EXPECT_GE(cost_of_reading("a") + cost_of_reading("a"), 2 * kSize);
}

TEST_F(DiskCacheTest, DamageNeverShowsAndIsMended) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    disable_shortcuts(seed % 7 == 0 ? "disk_cache" : "");
    read_at_random("a", seed);
    if (seed % 50 == 49) {
      put("a");
      store.version += "1";
    }
    for (const std::string& name : copies()) {
      const uint64_t size = fs::file_size(home / name) + 1;
      if (random() % 9 == 0) fs::resize_file(home / name, random() % size);
      std::fstream file(home / name, std::ios::in | std::ios::out | std::ios::binary);
      // The checksums are at the start.
      file.seekp(static_cast<int64_t>(random() % (random() % 4 == 0 ? 400 : size))) << "damage";
    }
  }
  cost_of_reading("a");
  EXPECT_EQ(cost_of_reading("a"), 1);
}

TEST_F(DiskCacheTest, ManyShareASmallOne) {
  capacity = 4 << 20;
  put("b");
  put("c", 500'000);
  parallel_waits(8, 300, [&](size_t seed) {
    read_at_random(std::string(1, "abc"[seed % 3]), seed);
    if (seed == 100) clear_disk_caches();
  });
  EXPECT_LE(bytes_on_disk(), capacity);
}

TEST_F(DiskCacheTest, SettingsComeFromTheEnvironmentOrAreRefusedByName) {
  const test::ScopedVariable caches("XDG_CACHE_HOME", home.path());
  const test::ScopedVariable no_directory("BERGY_DISK_CACHE_DIRECTORY", "");
  cost_of_reading("a",
                  make_object_file_io(stores, {std::make_shared<MetadataCache>(0), DiskCache::from({})}));
  EXPECT_THAT(copies(), testing::ElementsAre(testing::StartsWith("bergy/remote-files-")));
  EXPECT_ERROR(DiskCache::from({{"bergy.disk-cache.directory", "~/x"}}), InvalidInputError, "absolute");
  const test::ScopedVariable size("BERGY_DISK_CACHE_MAX_TOTAL_BYTES", "lots");
  EXPECT_ERROR(DiskCache::from({}), InvalidInputError, "BERGY_DISK_CACHE_MAX_TOTAL_BYTES");
  EXPECT_FALSE(DiskCache::from({{"bergy.disk-cache.max-total-bytes", "0"}})->is_on());
}

}  // namespace
}  // namespace bergy
