#include "base/files/location.h"

#include <gtest/gtest.h>

#include "base/files/paths.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

std::optional<std::string> path_between(std::string_view folder, std::string_view inner) {
  return Location(folder).path_to(Location(inner));
}

TEST(LocationTest, ComparesFoldersByWholeNamesInAnySpelling) {
  EXPECT_EQ(path_between("file:///w/t/", "file:/w/t/data/f"), "data/f");
  EXPECT_EQ(path_between("./t", "t/data/f"), "data/f");
  EXPECT_EQ(path_between("s3://b/t", "S3A://b/t/f"), "f");
  EXPECT_EQ(path_between("/", "/w"), "w");
  EXPECT_EQ(path_between("/w/t", "/w//t/"), "");
  EXPECT_FALSE(path_between("/w/t", "/w/t2/f"));
  EXPECT_FALSE(path_between("/w/t", "/w/t/../u/f"));
  EXPECT_FALSE(path_between("s3://b/t", "s3://other/t/f"));
  EXPECT_FALSE(path_between("", "/w/t/f"));
  EXPECT_TRUE(Location("/w/t/data").overlaps(Location("/w")));
  EXPECT_FALSE(Location().overlaps(Location("/w")));
  EXPECT_EQ(absolute_location("file:///w/./x/../t/"), "/w/t");
}

TEST(LocationTest, TakesAnObjectsKeyLiterally) {
  EXPECT_NE(Location("s3://b/t//f"), Location("s3://b/t/f"));
  EXPECT_NE(Location("s3://b/u/../t"), Location("s3://b/t"));
}

TEST(LocationTest, HasThreeParts) {
  const auto parts = [](std::string_view spelt) {
    const Location location(spelt);
    return location.scheme() + "|" + std::string(location.authority()) + "|" + std::string(location.path());
  };
  EXPECT_EQ(parts("s3a://b/t/f"), "s3|b|/t/f");
  EXPECT_EQ(parts("hdfs://host:8020"), "hdfs|host:8020|");
  EXPECT_EQ(parts("hdfs:/t/f"), "hdfs||/t/f");
  EXPECT_EQ(parts("hdfs:///t/f"), "hdfs||/t/f");
  EXPECT_EQ(parts("file:///a://b"), "file||/a:/b");
}

TEST(LocationTest, FollowsLinksOnlyWhenAsked) {
  const test::TempDir dir;
  std::filesystem::create_directory(dir / "t");
  test::write_file(dir / "t/f", "");
  std::filesystem::create_directory_symlink(dir / "t", dir / "folder");
  std::filesystem::create_symlink(dir / "t/f", dir / "file");
  EXPECT_NE(Location(dir / "folder"), Location(dir / "t"));
  EXPECT_EQ(Location::real(dir / "folder/new"), Location::real(dir / "t") / "new");
  RealLocations many;
  for (const std::string& name : {dir / "t/f", dir / "folder/f", dir / "file", "file:" + (dir / "folder/f")})
    EXPECT_EQ(many.of(name), Location::real(dir / "t/f")) << name;
  EXPECT_EQ(many.of("file:/no-such-file"), Location("/no-such-file"));
}

}  // namespace
}  // namespace bergy
