#include "bergy/storage/file_patterns.h"

#include <gmock/gmock.h>

#include "base/files/spool.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

TEST(Patterns, PutNumbersInTheirOrder) {
  const std::vector<std::string> sorted{"a",
                                        "a-1",
                                        "a01",
                                        "a1",
                                        "a1.csv",
                                        "a2",
                                        "a09/x",
                                        "a10",
                                        "a99999999999999999999",
                                        "a100000000000000000000",
                                        "aa",
                                        "é"};
  for (size_t i = 0; i < sorted.size(); ++i) {
    for (size_t j = 0; j < sorted.size(); ++j)
      EXPECT_EQ(is_naturally_before(sorted[i], sorted[j]), i < j) << sorted[i] << " and " << sorted[j];
  }
}

TEST(Patterns, FindLocalFilesWithTheirSizes) {
  const test::TempDir folder;
  const auto io = local_file_io();
  for (const char* name : {"part-10.csv", "part-9.csv", "deep/er/part-1.csv", ".hidden.csv",
                           "deep/_temporary/0/part-1.csv", "[1].csv"})
    io->write_all(folder / name, name);
  const auto found = [&](const std::string& pattern) {
    std::vector<std::string> names;
    for (const ListedFile& file : find_matches(*io, folder / pattern)) {
      names.push_back(file.location.substr(folder.path().size() + 1));
      EXPECT_EQ(file.size, std::ssize(names.back()));
    }
    return names;
  };
  EXPECT_THAT(found("**/p*.csv"), testing::ElementsAre("deep/er/part-1.csv", "part-9.csv", "part-10.csv"));
  EXPECT_THAT(found("deep/**"), testing::ElementsAre("deep/er/part-1.csv"));
  EXPECT_THAT(found("*"), testing::ElementsAre("[1].csv", "part-9.csv", "part-10.csv"));
  EXPECT_THAT(found("[1].csv"), testing::ElementsAre("[1].csv"));
  EXPECT_THAT(found("deep/_temporary/*/*"), testing::SizeIs(1));
  EXPECT_THAT(found("deep"), testing::IsEmpty());
}

TEST(Spool, KeepsMoreCopiesThanThereAreDescriptors) {
  std::vector<std::shared_ptr<InputFile>> copies;
  for (int i = 0; i < 70'000; ++i) copies.push_back(spool(std::to_string(i)));
  std::string bytes(copies[12'345]->size(), ' ');
  copies[12'345]->read_at(0, bytes);
  EXPECT_EQ(bytes, "12345");
}

}  // namespace
}  // namespace bergy
