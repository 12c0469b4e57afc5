// A caller's own credentials and storage, through the public headers alone, against stand-ins on loopback.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "bergy/engine/catalogs.h"
#include "bergy/engine/errors.h"
#include "bergy/storage/stores.h"
#include "support/errors.h"
#include "support/stand_in.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

class OwnCredentials : public testing::Test {
 protected:
  static void SetUpTestSuite() { ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1); }

  /// The first keys are `key1`, the next `key2`, and so on.
  std::shared_ptr<FileIO> storage(const Properties& more = {}) {
    return make_file_io({{"s3.endpoint", bucket_.url()}, {"s3.region", "us-east-1"}}, [this, more] {
      if (std::exchange(is_vault_down_, false)) throw NotFoundError("the vault has no such role");
      Properties keys = more;
      keys.insert({{"s3.access-key-id", "key" + std::to_string(++issued_)}, {"s3.secret-access-key", "s"}});
      return std::vector<StorageCredential>{{"s3://lake/", keys}};
    });
  }

  static std::string key_in(const test::Asked& asked) {
    const std::string& header = asked.headers.at("authorization");
    const size_t start = header.find('=') + 1;
    return header.substr(start, header.find('/') - start);
  }

  std::string key_of_a_write(FileIO& io) const {
    io.replace("s3://lake/file", "bytes");
    return key_in(bucket_.asked().back());
  }

  int issued_ = 0;
  bool is_vault_down_ = false;
  std::atomic<int> revoked_ = 0;
  test::StandIn bucket_{[this](const test::Asked& asked) {
    return server::Response{std::stoi(key_in(asked).substr(3)) <= revoked_ ? 403 : 200};
  }};
};

TEST_F(OwnCredentials, AreAskedForWhenFirstNeededAndThenKept) {
  const test::TempDir dir;
  const Catalog catalog = open_catalog({.warehouse = dir.path()}, storage());
  file_io_of(catalog)->write_all(dir / "local", "bytes");
  EXPECT_EQ(issued_, 0);
  EXPECT_EQ(key_of_a_write(*file_io_of(catalog)), "key1");
  EXPECT_EQ(key_of_a_write(*file_io_of(catalog)), "key1");
}

TEST_F(OwnCredentials, AreAskedForAgainWhenDenied) {
  const auto io = storage();
  EXPECT_EQ(key_of_a_write(*io), "key1");
  revoked_ = 1;
  EXPECT_EQ(key_of_a_write(*io), "key2");
  revoked_ = 100;
  EXPECT_ERROR(key_of_a_write(*io), AccessDeniedError, "s3://lake/file");
  EXPECT_EQ(issued_, 3);
}

TEST_F(OwnCredentials, AreAskedForAgainWhenTheyExpire) {
  const auto io = storage({{"s3.session-token", "t"}, {"s3.session-token-expires-at-ms", "1"}});
  const std::string first = key_of_a_write(*io);
  std::this_thread::sleep_for(std::chrono::milliseconds(600));  // Even expired ones serve for half a second.
  EXPECT_NE(key_of_a_write(*io), first);
}

TEST_F(OwnCredentials, TheirFailureDoesNotPassForAMissingFile) {
  const auto io = storage();
  is_vault_down_ = true;
  EXPECT_ERROR(io->exists("s3://lake/file"), IoError,
               "cannot get storage credentials: the vault has no such role");
  EXPECT_THAT(bucket_.asked(), testing::IsEmpty());
  EXPECT_EQ(key_of_a_write(*io), "key1");
}

TEST(OwnStorage, TakesThePlaceOfWhatARestCatalogVends) {
  const test::TempDir dir;
  const Table table =
      open_catalog({.warehouse = dir.path()})
          .create_table("t", {.schema = {.fields = {{.name = "id", .type = types::int64()}}}});
  const std::string metadata = test::read_file(table.metadata_location());
  const test::StandIn service([&](const test::Asked& asked) {
    if (asked.path == "/v1/config") return server::Response{.body = "{}"};
    return server::Response{.body = R"({"metadata-location":"v1","metadata":)" + metadata + "}"};
  });
  const std::shared_ptr<FileIO> io = make_file_io({});
  const Catalog own = open_catalog({.uri = service.url()}, io);
  EXPECT_EQ(file_io_of(own), io);
  EXPECT_EQ(state_of(own.load_table("t")).io, io);
  EXPECT_EQ(state_for_worker(own, "t", metadata).io, io);
  EXPECT_FALSE(service.asked().back().headers.contains("x-iceberg-access-delegation"));

  EXPECT_NE(state_of(open_catalog({.uri = service.url()}).load_table("t")).io, io);
  EXPECT_TRUE(service.asked().back().headers.contains("x-iceberg-access-delegation"));
}

}  // namespace
}  // namespace bergy
