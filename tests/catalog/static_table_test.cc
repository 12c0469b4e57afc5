#include "catalog/static_table.h"

#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "bergy/storage/forwarding_file_io.h"
#include "support/table_fixture.h"

namespace bergy::catalog {
namespace {

class StaticTableTest : public test::TableFixture {
 protected:
  StaticTableTest() { create(); }

  /// Writes a folder of metadata files. `b<a` means that b's log names a; `~` marks another table's file.
  std::string folder_of(const test::Strings& files, const char* hint = nullptr) {
    std::string folder = dir_ / std::to_string(++folders_);
    for (std::string name : files) {
      TableMetadata metadata = *load().metadata;
      if (name.starts_with('~')) {
        metadata.table_uuid = "other";
        name.erase(0, 1);
      }
      if (const size_t mark = name.find('<'); mark != std::string::npos) {
        metadata.metadata_log.push_back({0, "/old/" + name.substr(mark + 1) + ".metadata.json"});
        name.resize(mark);
      }
      if (!name.ends_with(".json.gz")) name += ".metadata.json";
      const auto codec = name.find(".gz") != std::string::npos ? Codec::kGzip : Codec::kNone;
      io_->write_all(formatted("{}/metadata/{}", folder, name), compress(codec, to_json(metadata)));
    }
    if (hint != nullptr) io_->write_all(folder + "/metadata/version-hint.text", hint);
    return folder;
  }
  std::string newest(const test::Strings& files, const char* hint = nullptr) {
    return std::string(file_name_of(load_static_table(folder_of(files, hint)).metadata_location));
  }

  std::shared_ptr<FileIO> io_ = local_file_io();
  int folders_ = 0;
};

TEST_F(StaticTableTest, FindsTheNewestMetadataFile) {
  EXPECT_EQ(newest({"v9", "v10", "00011-a"}, "9\n"), "v10.metadata.json");
  EXPECT_EQ(newest({"v9", "v10.gz"}), "v10.gz.metadata.json");
  EXPECT_EQ(newest({"v1", "v2.metadata.json.gz"}, "rubbish"), "v2.metadata.json.gz");
  EXPECT_EQ(newest({"00000-a", "00001-b", "00001-c"}, "00001-b"), "00001-b.metadata.json");
  EXPECT_EQ(newest({"00000-a", "00001-b", "00002-c"}, "1"), "00001-b.metadata.json");
  EXPECT_EQ(newest({"00000-a", "00001-b", "00001-c", "00002-d"}), "00002-d.metadata.json");
  EXPECT_EQ(newest({"v7", "00000-a<v7"}), "00000-a.metadata.json");
}

TEST_F(StaticTableTest, ListsTheCandidatesWhenItCannotTell) {
  EXPECT_ERROR(newest({"00000-a", "00001-b", "00001-c"}), InvalidInputError,
               ": 00001-b.metadata.json, 00001-c.metadata.json");
  EXPECT_ERROR(newest({"00000-a", "00001-b", "~00000-c"}), InvalidInputError,
               ": 00000-c.metadata.json, 00001-b.metadata.json");
  EXPECT_ERROR(newest({"v1"}, "2"), NotFoundError, "names version 2");
  EXPECT_ERROR(load_static_table(dir_.path()), NotFoundError, "no metadata/*.metadata.json");
  EXPECT_ERROR(load_static_table(dir_ / "none"), NotFoundError, dir_ / "none");
}

TEST_F(StaticTableTest, ReadsAMovedTableOnlyWhenAllowed) {
  append({data("A")});
  const std::string file(file_name_of(load().metadata_location));
  std::filesystem::rename(dir_ / "default/t", dir_ / "moved");
  EXPECT_ERROR(contents_of(load_static_table(dir_ / "moved")), NotFoundError, dir_ / "default/t");
  for (const std::string& place :
       {dir_ / "moved/", "file://" + (dir_ / "moved/metadata"), dir_ / ("moved/metadata/" + file)}) {
    const TableState table = load_static_table(place, true);
    EXPECT_EQ(contents_of(table), "A");
    for (const char* spelling : {"", "file:", "file://", "hdfs://localhost:1"}) {
      EXPECT_EQ(table.io->read_all(spelling + (dir_ / "default/t/data/A")), "rows");
    }
  }
}

TEST_F(StaticTableTest, ALocalCopyIsNeverReadFromABucket) {
  struct WithBucket final : ForwardingFileIO {
    using ForwardingFileIO::ForwardingFileIO;
    bool exists(const std::string& location) override {
      return !is_local(location) || ForwardingFileIO::exists(location);
    }
  };
  const auto io = std::make_shared<WithBucket>(local_file_io());
  EXPECT_TRUE(load_static_table(dir_ / "default/t", false, io).io->exists("s3://b/other"));
  EXPECT_ERROR(load_static_table(dir_ / "default/t", true, io).io->exists("s3://b/other"), UnsupportedError,
               "s3://b/other");
}

}  // namespace
}  // namespace bergy::catalog
