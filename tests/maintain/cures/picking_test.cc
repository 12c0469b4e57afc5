// Which files the cures for small and for overlapping files take, and which statistics are refreshed.
#include <numeric>

#include "bergy/engine/small_files.h"
#include "bergy/engine/table_state.h"
#include "bergy/tools/cures.h"
#include "maintain/tools_fixture.h"

namespace bergy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Picking = test::ToolsFixture;

TEST(MergePicker, RewritesEachRowAFewTimesAndLeavesFewFiles) {
  constexpr int64_t kFileBytes = 300'000;
  constexpr int64_t kCommits = 3000;
  for (const int64_t at_once : {INT64_MAX, int64_t{128} << 20}) {
    TableMetadata table;
    std::vector<ScanTask> tasks;
    int64_t rewritten = 0;
    size_t most_files = 0;
    const auto add = [&](int64_t bytes) {
      const int64_t number = ++table.last_sequence_number;
      tasks.push_back({{.path = std::to_string(number),
                        .record_count = 1,
                        .file_size_in_bytes = bytes,
                        .data_sequence_number = number}});
    };
    for (int64_t commit = 0; commit < kCommits; ++commit) {
      add(kFileBytes);
      int64_t merged = 0;
      for (const ScanTask& task : pick_files_to_merge(table, tasks, {.bytes_at_once = at_once})) {
        merged += task.file.file_size_in_bytes;
        std::erase_if(tasks, [&](const ScanTask& other) { return other.file.path == task.file.path; });
      }
      if (merged > 0) add(merged);
      rewritten += merged;
      most_files = std::max(most_files, tasks.size());
    }
    EXPECT_LE(rewritten, 10 * kCommits * kFileBytes);
    EXPECT_LE(most_files, 24U);
  }
}

TEST_F(Picking, SmallFilesAreMergedAndALargeOneIsLeft) {
  create(
      {{"write.parquet.compression-codec", "uncompressed"}, {"bergy.maintenance.target-file-size", "1MB"}});
  std::vector<int64_t> many(100'000);
  std::iota(many.begin(), many.end(), 10);
  append(many);
  const std::string large = file_with(10);
  for (int64_t id = 0; id < 3; ++id) append({id});
  Table handle = table();
  const RewriteResult result = merge_small_files(handle);
  EXPECT_EQ(std::pair(result.rewritten_files, result.added_files), std::pair(3L, 1L));
  EXPECT_EQ(file_with(10), large);
  EXPECT_THAT(ids(), SizeIs(100'003));
  EXPECT_EQ(merge_small_files(handle).rewritten_files, 0);
}

TEST_F(Picking, OnlyFilesThatOverlapAreSortedAndEachClusterApart) {
  create();
  for (const std::vector<int64_t>& ids : {std::vector<int64_t>{1, 3}, {2, 4}, {4, 6}, {10, 12}, {11, 13}})
    append(ids);
  const std::string between = file_with(6);
  Table handle = table();
  EXPECT_ERROR(sort_overlapping_files(handle), InvalidInputError, "needs a sort_order");
  EXPECT_ERROR(sort_overlapping_files(handle, "zorder(id)"), InvalidInputError, "Z-order");
  const RewriteResult result = sort_overlapping_files(handle, "id");
  EXPECT_EQ(std::pair(result.rewritten_files, result.added_files), std::pair(4L, 2L));
  EXPECT_EQ(file_with(6), between);
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3, 4, 4, 6, 10, 11, 12, 13));
  EXPECT_EQ(sort_overlapping_files(handle, "id").rewritten_files, 0);
}

TEST_F(Picking, OnlyStatisticsThatTheTableHasAreRefreshed) {
  create();
  append({1});
  Table handle = table();
  EXPECT_THAT(refresh_statistics(handle), IsEmpty());
  Maintenance(handle).compute_table_stats();
  EXPECT_THAT(refresh_statistics(handle), IsEmpty());
  append({2});
  EXPECT_THAT(refresh_statistics(handle), SizeIs(1));
  EXPECT_EQ(state_of(handle).metadata->statistics.back().snapshot_id, head());
}

}  // namespace
}  // namespace bergy
