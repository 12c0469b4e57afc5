#include "rows/read/read_ahead.h"

#include <arrow/api.h>

#include <atomic>

#include "base/runtime/parallel.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "support/errors.h"

namespace bergy::rows {
namespace {

const auto kNoColumns = arrow::schema(arrow::FieldVector());

/// Its length names it.
data::BatchPtr numbered(size_t number) {
  return arrow::RecordBatch::Make(kNoColumns, static_cast<int64_t>(number), arrow::ArrayVector());
}

TEST(ReadAhead, KeepsTheOrderAndFailsInTurn) {
  const auto reader = read_in_order(kNoColumns, 200, [](size_t part) {
    if (part >= 150) throw CorruptFileError("part " + std::to_string(part));
    return read_batches(kNoColumns, part % 3 == 0
                                        ? std::vector<data::BatchPtr>()
                                        : std::vector{numbered(2 * part), numbered((2 * part) + 1)});
  });
  for (int64_t number = 0; number < 300; ++number) {
    if (number / 2 % 3 == 0) continue;
    ASSERT_EQ(data::next_batch(*reader)->num_rows(), number);
  }
  EXPECT_ERROR(data::next_batch(*reader), CorruptFileError, "part 150");
}

TEST(ReadAhead, EndlessPartsUseBoundedMemoryAndStopWhenDropped) {
  const auto schema = arrow::schema({arrow::field("x", arrow::int64())});
  auto eight_megabytes = arrow::RecordBatch::Make(
      schema, 1 << 20, {data::unwrap(arrow::MakeArrayFromScalar(arrow::Int64Scalar(0), 1 << 20))});
  std::atomic<size_t> made = 0;
  auto reader = read_in_order(schema, 1000, [&](size_t) {
    return data::make_batch_reader(schema, [&] {
      ++made;
      return eight_megabytes;
    });
  });
  constexpr size_t kPulled = 2000;
  for (size_t batch = 0; batch < kPulled; ++batch) ASSERT_NE(data::next_batch(*reader), nullptr);
  reader.reset();
  EXPECT_LE(made, kPulled + (10 * available_threads()));
}

}  // namespace
}  // namespace bergy::rows
