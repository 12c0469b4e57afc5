// Arrow's reader is the judge of the pages, statistics and indexes that bergy's encoder writes.
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/file_reader.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include <cmath>
#include <random>

#include "base/formatted.h"
#include "bergy/spec/values.h"
#include "data/read/parquet/pages/hybrid_decoder.h"
#include "data/write/parquet/hybrid_encoder.h"
#include "support/write_fixture.h"

namespace bergy::data {
namespace {

using testing::ElementsAre;

class ParquetPagesTest : public test::WriteFixture {
 protected:
  BatchPtr write(const std::vector<Type>& types, const std::vector<std::vector<Value>>& rows,
                 Properties properties = {}) {
    std::vector<Field> fields;
    for (const Type& type : types) fields.push_back({.name = formatted("c{}", fields.size()), .type = type});
    create({.schema = {std::move(fields)}, .properties = std::move(properties)});
    BatchPtr batch = batch_of(schema(), rows);
    append(batch);
    return batch;
  }

  std::unique_ptr<parquet::ParquetFileReader> open() const {
    const std::string path = tasks().at(0).file.path;
    parquet::ReaderProperties checked;
    checked.set_page_checksum_verification(true);
    return parquet::ParquetFileReader::OpenFile(path.substr(path.find('/')), false, checked);
  }

  BatchPtr read_with_arrow() const {
    const auto reader = unwrap(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), open()));
    return unwrap(unwrap(reader->ReadTable())->CombineChunksToBatch());
  }
};

/// One of `distinct` values of the type, with NULLs at every depth.
Value random_value(const Type& type, uint32_t distinct, std::mt19937& random) {
  if (random() % 9 == 0) return {};
  const int64_t number = static_cast<int64_t>(random() % distinct) - (distinct / 2);
  Value::List items;
  switch (type.kind()) {
    case TypeKind::kBoolean: return number % 2 == 0;
    case TypeKind::kDouble: return static_cast<double>(number) / 4;
    case TypeKind::kDecimal: return Decimal{number * power_of_ten(type.precision() - 7), type.scale()};
    case TypeKind::kString: return std::string(std::abs(number) % 40, 'a') + std::to_string(number).substr(1);
    case TypeKind::kFixed: return formatted("{:020}", number).substr(20 - type.length());
    case TypeKind::kList:
      while (random() % 3 != 0) items.push_back(random_value(type.fields()[0].type, distinct, random));
      return Value(items);
    default: return number;
  }
}

TEST_F(ParquetPagesTest, ArrowReadsTheRowsAndFindsEachPageWithinItsBounds) {
  const std::vector<Type> columns = {types::boolean(),
                                     types::int32(),
                                     types::int64(),
                                     types::float64(),
                                     types::decimal(9, 2),
                                     types::decimal(18, 2),
                                     types::decimal(30, 2),
                                     types::string(),
                                     types::fixed(17),
                                     types::list_of(types::string()),
                                     types::list_of(types::list_of(types::int64()))};
  std::mt19937 random(1);
  for (int round = 0; round < 24; ++round) {
    const uint32_t distinct = std::array{1, 3, 300, 1'000'000}[round % 4];
    std::vector<std::vector<Value>> rows(1 + (random() % 4000));
    for (size_t row = 0; row < rows.size(); ++row) {
      if (row > 0 && row / 500 % 2 == 1 && random() % 40 != 0) rows[row] = rows[row - 1];
      while (rows[row].size() < columns.size()) {
        rows[row].push_back(random_value(columns[rows[row].size()], distinct, random));
      }
    }
    write(columns, rows,
          {{"write.parquet.page-version", round % 3 == 0 ? "v2" : "v1"},
           {"write.parquet.compression-codec", std::array{"zstd", "snappy", "uncompressed"}[random() % 3]},
           {"write.parquet.page-row-limit", std::to_string(1 + (random() % 1500))},
           {"write.parquet.dict-size-bytes", random() % 2 == 0 ? "700" : "1000000"}});

    const BatchPtr actual = read_with_arrow();
    ASSERT_EQ(actual->num_rows(), rows.size());
    for (int column = 0; column < std::ssize(columns); ++column) {
      for (int64_t row = 0; row < std::ssize(rows); ++row) {
        ASSERT_TRUE(value_at(*actual->column(column), row, columns[column]) == rows[row][column])
            << "round " << round << ", column " << column << ", row " << row;
      }
    }

    const auto file = open();
    const auto indexes = file->GetPageIndexReader()->RowGroup(0);
    for (int column = 0; columns[column].is_primitive(); ++column) {
      const auto bounds = indexes->GetColumnIndex(column);
      const auto pages = indexes->GetOffsetIndex(column)->page_locations();
      const auto decoded = [&](std::string bytes) {
        if (columns[column].kind() == TypeKind::kDecimal && columns[column].precision() <= 18) {
          std::ranges::reverse(bytes);
        }
        return from_bytes(bytes, columns[column]);
      };
      for (size_t page = 0; page < pages.size(); ++page) {
        std::vector<Value> values;
        const int64_t end = page + 1 < pages.size() ? pages[page + 1].first_row_index : std::ssize(rows);
        for (int64_t row = pages[page].first_row_index; row < end; ++row) values.push_back(rows[row][column]);
        ASSERT_EQ(bounds->null_counts()[page], std::erase(values, Value()));
        ASSERT_EQ(bounds->null_pages()[page], values.empty());
        if (values.empty()) continue;
        std::ranges::sort(values, [](const Value& a, const Value& b) { return compare(a, b) < 0; });
        ASSERT_TRUE(compare(decoded(bounds->encoded_min_values()[page]), values.front()) == 0)
            << round << " " << column;
        ASSERT_TRUE(compare(decoded(bounds->encoded_max_values()[page]), values.back()) == 0)
            << round << " " << column;
      }
    }
  }
}

TEST_F(ParquetPagesTest, AChunkWithANaNHasNoBoundsAndOneWithAZeroCoversBoth) {
  write({types::float64(), types::float64()}, {{1.0, 0.0}, {std::nan(""), 0.0}, {{}, {}}});
  const auto file = open();
  const auto row_group = file->metadata()->RowGroup(0);
  EXPECT_FALSE(row_group->ColumnChunk(0)->statistics()->HasMinMax());
  EXPECT_EQ(row_group->ColumnChunk(0)->statistics()->null_count(), 1);
  EXPECT_EQ(row_group->ColumnChunk(1)->statistics()->EncodeMin(), to_bytes(-0.0, types::float64()));
  EXPECT_EQ(row_group->ColumnChunk(1)->statistics()->EncodeMax(), to_bytes(0.0, types::float64()));
}

TEST_F(ParquetPagesTest, APagesBoundsOfLongStringsAreShortenedOutwards) {
  write({types::string()}, {{std::string(9000, 'b')}, {std::string(9000, 'x')}});
  const auto file = open();
  const auto bounds = file->GetPageIndexReader()->RowGroup(0)->GetColumnIndex(0);
  EXPECT_THAT(bounds->encoded_min_values(), ElementsAre(std::string(64, 'b')));
  EXPECT_THAT(bounds->encoded_max_values(), ElementsAre(std::string(63, 'x') + "y"));
  EXPECT_FALSE(file->metadata()->RowGroup(0)->ColumnChunk(0)->statistics()->HasMinMax());
}

TEST_F(ParquetPagesTest, BloomFiltersHaveEachValueAsArrowHashesIt) {
  Properties properties;
  for (const char* name : {"c0", "c1", "c2"}) {
    properties[formatted("write.parquet.bloom-filter-enabled.column.{}", name)] = "true";
  }
  write({types::string(), types::decimal(9, 2), types::float32()},
        std::vector<std::vector<Value>>(100, {"pear", Decimal{-150, 2}, 1.5}), properties);
  const auto file = open();
  const auto filters = file->GetBloomFilterReader().RowGroup(0);
  const auto has = [&](int column, auto value) {
    const auto filter = filters->GetColumnBloomFilter(column);
    return filter->FindHash(filter->Hash(value));
  };
  EXPECT_TRUE(has(0, std::string_view("pear")));
  EXPECT_FALSE(has(0, std::string_view("peas")));
  EXPECT_TRUE(has(1, int32_t{-150}));
  EXPECT_TRUE(has(2, 1.5F));
}

TEST_F(ParquetPagesTest, SavingEffortOnRandomNumbersCostsNoRoomWhenRepeatsFollow) {
  std::mt19937_64 random(2);
  std::vector<std::vector<Value>> rows;
  for (int row = 0; row < 200'000; ++row) rows.push_back({row < 40'000 ? static_cast<int64_t>(random()) : 7});
  Properties properties = {{"write.parquet.dict-encoding-enabled.column.c0", "false"}};
  write({types::int64()}, rows, properties);
  const int64_t by_default = tasks().at(0).file.file_size_in_bytes;
  properties["write.parquet.compression-level"] = "1";
  write({types::int64()}, rows, properties);
  EXPECT_LT(by_default, tasks().at(0).file.file_size_in_bytes * 101 / 100);
}

TEST(HybridEncoder, IsDecodedAtEveryWidth) {
  std::mt19937 random(3);
  for (int round = 0; round < 640; ++round) {
    const int width = 1 + (round % 32);
    std::vector<uint32_t> numbers;
    for (size_t runs = random() % 40; runs > 0; --runs) {
      numbers.insert(numbers.end(), random() % 4 == 0 ? random() % 200 : 1, random() >> (32 - width));
    }
    GrowingBuffer bytes;
    bytes.reserve(0);
    append_hybrid(numbers, width, bytes);
    std::vector<uint32_t> decoded(numbers.size());
    HybridDecoder({bytes.data(), static_cast<size_t>(bytes.size())}, width).read(decoded);
    ASSERT_EQ(decoded, numbers) << "width " << width;
  }
}

}  // namespace
}  // namespace bergy::data
