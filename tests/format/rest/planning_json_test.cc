// The REST protocol's JSON for predicates and scan tasks.
#include <gtest/gtest.h>

#include "format/rest/predicate_json.h"
#include "format/rest/task_json.h"
#include "support/errors.h"
#include "support/table_metadata.h"

namespace bergy {
namespace {

class PlanningJson : public testing::Test {
 protected:
  Filter filter_of(const std::string& json) const {
    return filter_from_json(JsonDocument(json).root(), table.schema());
  }
  std::vector<ScanTask> tasks_of(const std::string& json) const {
    return scan_tasks_from_json(JsonDocument(json).root(), table);
  }
  std::string json_of(const std::vector<ScanTask>& tasks) const {
    JsonWriter out;
    write_scan_tasks(out.begin_object(), tasks, table, {1}, "true");
    return out.end_object().finish();
  }

  const TableMetadata table =
      test::metadata_of({{1, "id", types::int32()}, {2, "day", types::date()}}, {{"day"}});
};

TEST_F(PlanningJson, APredicatePassesMoreWhereClientsDiffer) {
  EXPECT_EQ(filter_of(R"({"type":"lt","term":"id","value":5})"), bind_filter("id < 5", table.schema()));
  EXPECT_EQ(filter_of(R"({"type":"not","child":{"type":"lt","term":"id","value":5}})"),
            bind_filter("id >= 5 OR id IS NULL", table.schema()));
  EXPECT_TRUE(filter_of(R"({"type":"eq","term":"id","value":1099511627776})").is_always());
  EXPECT_ERROR(filter_of(R"({"type":"eq","term":"id"})"), InvalidInputError, "eq needs one value");
}

TEST_F(PlanningJson, TasksComeBackWithTheirSharedDeletes) {
  DataFile data{
      .path = "a", .partition = {Value(3)}, .record_count = 5, .split_offsets = {4}, .first_row_id = 7};
  test::add_stats(data, table.schema().fields[0], 1, 171);
  const auto keys = std::make_shared<const DataFile>(DataFile{
      .content = FileContent::kEqualityDeletes, .path = "e", .partition = {Value()}, .equality_ids = {1}});
  const auto vector = std::make_shared<const DataFile>(DataFile{.content = FileContent::kPositionDeletes,
                                                                .format = FileFormat::kPuffin,
                                                                .path = "v",
                                                                .partition = {Value(3)},
                                                                .referenced_data_file = "a",
                                                                .content_offset = 4,
                                                                .content_size_in_bytes = 40});
  const std::string json = json_of({{data, {vector, keys}}, {data, {keys}}});
  EXPECT_THAT(json, testing::HasSubstr(R"("upper-bounds":{"keys":[1],"values":["AB000000"]})"));
  const std::vector<ScanTask> tasks = tasks_of(json);
  EXPECT_EQ(json_of(tasks), json);
  EXPECT_EQ(tasks.at(0).deletes.at(1), tasks.at(1).deletes.at(0));
}

TEST_F(PlanningJson, ATaskThatCannotBeTrustedIsRefused) {
  const auto task = [](const std::string& members, const std::string& references = "") {
    return R"({"file-scan-tasks":[{"data-file":{"content":"data","file-path":"a","file-format":"parquet","spec-id":0,)"
           R"("record-count":1,"file-size-in-bytes":1,)" +
           members + R"(},"delete-file-references":[)" + references + "]}]}";
  };
  EXPECT_ERROR(tasks_of(task(R"("partition":[null])", "0")), CorruptFileError, "not in 'delete-files'");
  EXPECT_ERROR(tasks_of(task(R"("partition":[])")), CorruptFileError, "fits no spec");
  EXPECT_ERROR(tasks_of(task(R"("partition":[null],"value-counts":{"keys":[1]})")), CorruptFileError,
               "a value for each key");
}

}  // namespace
}  // namespace bergy
