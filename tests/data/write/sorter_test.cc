#include "data/write/sorter.h"

#include <random>

#include "support/errors.h"
#include "support/json_batches.h"
#include "support/temp_dir.h"

namespace bergy::data {
namespace {

using test::json_array;

TEST(Keys, CompareAsTheirValuesDo) {
  const std::vector<ArrayPtr> ascending = {
      json_array(arrow::boolean(), "[null, false, true]"),
      json_array(arrow::int32(), "[null, -2147483648, -1, 0, 255, 256]"),
      json_array(arrow::float64(), "[null, -Inf, -2, -1, -0.0, 0.0, 1, Inf, NaN]"),
      json_array(arrow::float32(), "[null, -2, -0.0, 0.0, 1, NaN]"),
      json_array(arrow::decimal128(38, 0),
                 R"([null, "-100000000000000000000", "-1", "1", "100000000000000000000"])"),
      json_array(arrow::utf8(), R"([null, "", "\u0000", "a", "a\u0000", "a\u0000b", "a\u0001", "ab", "é"])"),
  };
  for (const ArrayPtr& values : ascending) {
    // A second column must not outweigh the first.
    std::vector<int64_t> falling(values->length());
    std::ranges::generate(falling, [next = INT64_MAX]() mutable { return next--; });
    const KeyArray up = encode_keys({{values}, {number_array(falling)}});
    const KeyArray down = encode_keys({{values, true, false}});
    for (int64_t row = 1; row < values->length(); ++row) {
      EXPECT_LT(up->GetView(row - 1), up->GetView(row)) << values->ToString() << row;
      EXPECT_GT(down->GetView(row - 1), down->GetView(row)) << values->ToString() << row;
    }
  }
}

/// Rows are their own arrival numbers, so the truth is a stable sort of those.
void expect_sorted(bool keyed, int runs) {
  constexpr uint32_t kGroups = 3;
  const test::TempDir folder;
  Sorter sorter(folder / "spill", 0, [] {});
  std::mt19937 random(runs);
  std::vector<int64_t> key_of;
  std::map<uint32_t, std::vector<int64_t>> expected;
  for (int run = 0; run < runs; ++run) {
    std::vector<uint32_t> groups(1 + (random() % 2000 / (1 + (runs / 20))));
    std::vector<int64_t> rows;
    for (uint32_t& group : groups) {
      group = random() % kGroups;
      rows.push_back(std::ssize(key_of));
      expected[group].push_back(rows.back());
      key_of.push_back(keyed ? static_cast<int64_t>(random() % 50) - 25 : 0);
    }
    const KeyArray keys =
        encode_keys({{number_array(std::vector(key_of.begin() + rows.front(), key_of.end()))}});
    const auto schema = arrow::schema({arrow::field("row", arrow::int64())});
    const BatchPtr batch = arrow::RecordBatch::Make(schema, std::ssize(rows), {number_array(rows)});
    sorter.add(Sorter::sort(batch, groups, keyed ? keys : nullptr));
    if (random() % 3 != 0) sorter.spill(random() % 2);
  }
  EXPECT_THAT(folder.files(), testing::IsEmpty());
  for (auto& [group, rows] : expected) {
    std::ranges::stable_sort(rows, {}, [&](int64_t row) { return key_of[row]; });
    std::vector<int64_t> actual;
    sorter.drain(group, [&](const BatchPtr& batch) {
      ASSERT_EQ(batch->num_columns(), 1);
      const auto* values = batch->column_data(0)->GetValues<int64_t>(1);
      actual.insert(actual.end(), values, values + batch->num_rows());
    });
    EXPECT_EQ(actual, rows);
  }
  EXPECT_EQ(sorter.held_bytes(), 0);
}

TEST(Sorter, KeepsArrivalOrderWithoutKeys) { expect_sorted(false, 12); }

TEST(Sorter, MergesMemoryAndDiskStably) { expect_sorted(true, 12); }

TEST(Sorter, MergesMoreRunsThanItReadsAtOnce) { expect_sorted(true, 500); }

TEST(Sorter, SaysWhereItCannotSpill) {
  const test::TempDir folder;
  test::write_file(folder / "file", "");
  Sorter sorter(folder / "file/spill", 0, [] {});
  sorter.add(Sorter::sort(test::json_batch({arrow::field("x", arrow::int32())}, "[1]"),
                          std::vector<uint32_t>{0}, nullptr));
  EXPECT_ERROR(sorter.spill(0), IoError, "cannot spill rows to " + folder / "file/spill");
}

}  // namespace
}  // namespace bergy::data
