#include "bergy/engine/task_codec.h"

#include <limits>

#include "support/errors.h"
#include "support/table_metadata.h"

namespace bergy {
namespace {

std::vector<ScanTask> tasks_sharing_a_vector() {
  DataFile file{.path = "a",
                .partition = {Value(), true, -1, std::numeric_limits<double>::quiet_NaN(), -0.0,
                              Decimal{-128, 2}, "null"},
                .record_count = -1,
                .split_offsets = {4},
                .data_sequence_number = 7};
  test::add_stats(file, {1, "s", types::string()}, "", Value());
  const auto vector =
      std::make_shared<const DataFile>(DataFile{.format = FileFormat::kPuffin, .content_offset = 4});
  return {{file, {vector}}, {{.path = "b"}, {vector}}};
}

TEST(TaskCodec, KeepsEveryKindOfValueAndWhatTasksShare) {
  const std::vector<ScanTask> tasks = decode_tasks(encode_tasks(tasks_sharing_a_vector()));
  ASSERT_EQ(tasks.size(), 2);
  const DataFile& file = tasks[0].file;
  EXPECT_TRUE(file.partition == tasks_sharing_a_vector()[0].file.partition);
  EXPECT_EQ(std::tie(file.record_count, file.data_sequence_number, file.first_row_id),
            std::tuple(-1, 7, std::nullopt));
  EXPECT_EQ(file.stats[0].lower_bound, "");
  EXPECT_EQ(file.stats[0].upper_bound, std::nullopt);
  EXPECT_EQ(tasks[0].deletes, tasks[1].deletes);
  EXPECT_EQ(tasks[1].deletes.at(0)->content_offset, 4);
}

TEST(TaskCodec, RefusesBytesThatAreCutOrAnotherVersions) {
  std::string bytes = encode_tasks(tasks_sharing_a_vector());
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_tasks(bytes.substr(0, size)), CorruptFileError);
  bytes[1] = 'x';
  EXPECT_ERROR(decode_tasks(bytes), UnsupportedError, "a task from bergy x");
}

}  // namespace
}  // namespace bergy
