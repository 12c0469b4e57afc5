#include <arrow/c/bridge.h>

#include "bergy/bergy.h"
#include "support/json_batches.h"
#include "support/temp_dir.h"

// Runs the C++ examples of the manual, which cmake/Examples.cmake takes from its pages.
namespace bergy {
namespace {

std::shared_ptr<arrow::RecordBatchReader> example_reader(const std::string& rows,
                                                         const arrow::FieldVector& more = {}) {
  arrow::FieldVector fields = {arrow::field("id", arrow::int64()), arrow::field("customer", arrow::utf8())};
  fields.insert(fields.end(), more.begin(), more.end());
  return data::unwrap(arrow::RecordBatchReader::Make({test::json_batch(fields, rows)}));
}

BatchStream example_stream(const std::string& rows, const arrow::FieldVector& more = {}) {
  BatchStream stream;
  data::check(arrow::ExportRecordBatchReader(example_reader(rows, more), stream.get()));
  return stream;
}

class ManualTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path()); }
  void TearDown() override { std::filesystem::current_path(previous_); }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  test::TempDir folder_;
};

TEST_F(ManualTest, HasExamplesThatRun) {
  const auto reader = example_reader(R"([1, "c-204"], [2, "c-317"])");
  BatchStream more_rows = example_stream(R"([3, "c-500"])");
  const std::string credential;
#include <cpp.inc>
  EXPECT_TRUE(exported.ok());
  EXPECT_EQ((*batches)->ToTable().ValueOrDie()->num_rows(), 1);
  EXPECT_EQ(compacted.rewritten_files, 0);

  rows = example_stream(R"([4, "c-600"])");
  BatchStream events = example_stream(
      R"([2, null, "d", 1])", {arrow::field("op", arrow::utf8()), arrow::field("version", arrow::int64())});
#include <changing-rows.inc>
  const auto left =
      data::unwrap(arrow::ImportRecordBatchReader(orders.scan({.columns = {"id"}}).to_arrow().get()));
  EXPECT_EQ(data::unwrap(left->ToTable())->num_rows(), 2);
}

TEST_F(ManualTest, HasAnEngineThatRuns) {
  Table orders = open_catalog().create_table(
      "orders",
      {.schema = {{{.name = "id", .type = types::int64()}, {.name = "customer", .type = types::string()}}}});
  orders.append(example_stream(R"([1, "c-204"], [2, "c-317"])"));
#include <engines.inc>
#include "bergy/engine/planning.h"
#include "bergy/engine/reading.h"
#include "bergy/engine/task_codec.h"
#include "bergy/engine/writing.h"
  EXPECT_EQ(orders.current_snapshot()->summary.at("total-records"), "3");
}

}  // namespace
}  // namespace bergy
