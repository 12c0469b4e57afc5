#include <gmock/gmock.h>

#include "base/formatted.h"
#include "bergy/storage/forwarding_file_io.h"
#include "catalog/metadata_files.h"
#include "maintain/erase/erase.h"
#include "maintain/rewrite/rewrite.h"
#include "support/table_fixture.h"
#include "support/write_fixture.h"

namespace bergy::maintain {
namespace {

/// Notes the version of each metadata file that is removed.
class VersionRemovals final : public ForwardingFileIO {
 public:
  VersionRemovals() : ForwardingFileIO(local_file_io()) {}

  void remove(const std::string& location) override {
    if (location.ends_with(".metadata.json")) versions.push_back(catalog::metadata_version(location));
    ForwardingFileIO::remove(location);
  }

  std::vector<int64_t> versions;
};

using ErasureTest = test::WriteFixture;

// A slow writer takes the version before its own as proof that its own had not been used and deleted.
TEST_F(ErasureTest, DeletesMetadataVersionsOldestFirstAlsoThoseThatLeftTheLog) {
  create({.schema = {{{.name = "id", .type = types::int32()}}},
          .properties = {{"write.metadata.previous-versions-max", "3"},
                         {"write.metadata.delete-after-commit.enabled", "false"}}});
  for (int id = 1; id <= 10; ++id) append(formatted("[{}]", id));
  const auto io = std::make_shared<VersionRemovals>();
  const Job job{catalog::open({.uri = "dir:" + folder_.path()}, io), "t"};
  Erasure(job, "id > 1").run(true);
  EXPECT_THAT(io->versions, testing::ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  EXPECT_THAT(lines(), testing::ElementsAre("1"));
}

class DanglingDeletesTest : public test::TableFixture {
 protected:
  std::set<std::string> deletes_left() const {
    rewrite_data_files({catalog_, "t"}, {.options = {{"remove-dangling-deletes", "true"}}});
    std::set<std::string> names;
    for (const ManifestEntry& entry : table::live_entries(load(), load_manifests(load(), head()))) {
      if (!entry.file.is_data()) names.insert(name_of(entry.file));
    }
    return names;
  }
};

TEST_F(DanglingDeletesTest, OnlyAnEqualityDeleteGoesAtTheSequenceNumberOfTheOldestData) {
  create();
  const DataFile rows = data("A");
  commit({.intent = Intent::kUpdate,
          .added_files = {rows, deletes_of(rows, "positions"), equality_deletes("keys")}});
  EXPECT_THAT(deletes_left(), testing::ElementsAre("positions"));
}

TEST_F(DanglingDeletesTest, AGlobalEqualityDeleteStaysForOlderDataInAnyPartition) {
  create();
  append({data("old", "b")});
  change([](table::Transaction& in) {
    in.edit("a spec", [](const TableState&) { return table::MetadataUpdates{table::update::AddSpec{}}; });
  });
  DataFile global = equality_deletes("global");
  global.spec_id = 1;
  global.partition.clear();
  commit(
      {.intent = Intent::kUpdate, .added_files = {data("new", "a"), global, equality_deletes("local", "a")}});
  EXPECT_THAT(deletes_left(), testing::ElementsAre("global"));
}

}  // namespace
}  // namespace bergy::maintain
