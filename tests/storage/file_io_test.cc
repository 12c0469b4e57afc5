#include "bergy/storage/file_io.h"

#include <atomic>
#include <filesystem>
#include <thread>

#include "base/files/paths.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class LocalFileIOTest : public testing::Test {
 protected:
  test::TempDir dir_;
  std::shared_ptr<FileIO> io_ = local_file_io();
};

TEST_F(LocalFileIOTest, TakesLocationsLiterallyInEverySpelling) {
  const std::string path = dir_ / "p=a%2Fb+c/x#1?y.parquet";
  io_->write_all("file:" + path, "rows");
  EXPECT_THAT(dir_.files(), ElementsAre("p=a%2Fb+c/x#1?y.parquet"));
  for (const char* prefix : {"", "file:", "file://", "FILE://localhost"})
    EXPECT_EQ(io_->read_all(prefix + path), "rows");
  EXPECT_ERROR(io_->read_all("s3://bucket/x"), UnsupportedError, "s3://bucket/x");
  EXPECT_ERROR(io_->read_all(path + std::string(1, '\0')), InvalidInputError, "NUL");
}

TEST_F(LocalFileIOTest, KeepsSmallAndLargeWritesInOrder) {
  const std::string large(100'000, 'x');
  const auto file = io_->create(dir_ / "f");
  for (const std::string& part : {std::string("a"), large, std::string("b")}) file->write(part);
  file->close();
  EXPECT_EQ(io_->read_all(dir_ / "f", 3), "a" + large + "b");
}

TEST_F(LocalFileIOTest, NeverOverwritesAndRemovesAnUnfinishedFile) {
  io_->write_all(dir_ / "f", "first");
  EXPECT_ERROR(io_->create(dir_ / "f"), AlreadyExistsError, dir_ / "f");
  io_->create(dir_ / "unfinished")->write("x");
  EXPECT_THAT(dir_.files(), ElementsAre("f"));
  EXPECT_EQ(io_->read_all(dir_ / "f"), "first");
}

TEST_F(LocalFileIOTest, NamesTheFileInErrors) {
  io_->write_all(dir_ / "f", "abc");
  std::string buffer(2, ' ');
  EXPECT_ERROR(io_->open(dir_ / "f", {})->read_at(2, buffer), CorruptFileError, dir_ / "f is truncated");
  EXPECT_ERROR(io_->read_all(dir_ / "none"), NotFoundError, dir_ / "none");
  EXPECT_ERROR(io_->read_all(dir_.path()), IoError, "not a file");
  EXPECT_ERROR(io_->sync(std::vector{dir_ / "f", dir_ / "none"}, dir_.path()), NotFoundError, dir_ / "none");
}

TEST_F(LocalFileIOTest, OneOfManyPublishersWins) {
  std::atomic<int> winners = 0;
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread([&] { winners += io_->publish_if_absent(dir_ / "a/v1", "whole") ? 1 : 0; });
    }
  }
  EXPECT_EQ(winners, 1);
  EXPECT_THAT(dir_.files(), ElementsAre("a/v1"));
  EXPECT_EQ(io_->read_all(dir_ / "a/v1"), "whole");
}

TEST_F(LocalFileIOTest, RemovingATreeSparesWhatItLinksTo) {
  io_->write_all(dir_ / "other/f", "x");
  io_->write_all(dir_ / "t/data/f", "x");
  std::filesystem::create_directory_symlink(dir_ / "other", dir_ / "t/link");
  EXPECT_FALSE(io_->remove_directory_if_empty(dir_ / "t"));
  io_->remove_tree(dir_ / "t");
  io_->remove(dir_ / "t/data/f");
  EXPECT_THAT(dir_.files(), ElementsAre("other/f"));
  EXPECT_THAT(io_->list(dir_ / "t"), IsEmpty());
}

}  // namespace
}  // namespace bergy
