// bergy's own decoder of Parquet's pages, on files from Arrow's writer.
#include <parquet/api/writer.h>
#include <parquet/arrow/schema.h>

#include <random>

#include "base/formatted.h"
#include "bergy/arrow/reading.h"
#include "bergy/runtime.h"
#include "data/read/parquet/pages/delta_decoder.h"
#include "data/read/parquet/pages/hybrid_decoder.h"
#include "support/file_versions.h"
#include "task_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;

class RandomPages : public TaskTest, public testing::WithParamInterface<int> {
 protected:
  int64_t below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  Type random_type(int depth) {
    const auto next_id = [&] { return ++last_id_; };
    switch (depth > 0 ? below(6) : 5) {
      case 0: return types::struct_of({random_field(depth - 1), random_field(depth - 1)});
      case 1: return types::list_of(random_type(depth - 1), below(3) == 0, next_id());
      case 2:
        return types::map_of(types::string(), random_type(depth - 1), below(3) == 0, next_id(), next_id());
      default:
        return one_of({types::boolean(), types::int32(), types::int64(), types::float32(), types::float64(),
                       types::date(), types::timestamptz(), types::string(), types::string(), types::binary(),
                       types::fixed(3), types::decimal(4, 1), types::decimal(9, 2), types::decimal(18, 0),
                       types::decimal(30, 5)});
    }
  }

  Field random_field(int depth) {
    const int32_t id = ++last_id_;
    return {id, "c" + std::to_string(id), random_type(depth), below(4) == 0};
  }

  Value random_value(const Field& field) {
    if (!field.required && below(100) < null_percent_) return {};
    const std::vector<Field>& parts = field.type.fields();
    const int64_t number = below(distinct_) - (distinct_ / 2);
    Value::List items;
    switch (field.type.kind()) {
      case TypeKind::kStruct:
        for (const Field& part : parts) items.emplace_back(Value::List{Value(part.id), random_value(part)});
        return Value(std::move(items));
      case TypeKind::kList:
        for (int64_t i = below(4); i > 0; --i) items.push_back(random_value(parts[0]));
        return Value(std::move(items));
      case TypeKind::kMap:
        for (int64_t i = below(3); i > 0; --i)
          items.emplace_back(Value::List{Value(std::to_string(i)), random_value(parts[1])});
        return Value(std::move(items));
      case TypeKind::kBoolean: return number % 2 == 0;
      case TypeKind::kFloat:
      case TypeKind::kDouble: return static_cast<double>(number) / 4;
      case TypeKind::kString:
      case TypeKind::kBinary:
        return number == 0 ? "" : std::string(std::abs(number) % 70, 'x') + std::to_string(number);
      case TypeKind::kFixed: return formatted("{:03}", std::abs(number) % 1000);
      case TypeKind::kDecimal:
        return Decimal{Int128{number} * (field.type.precision() > 18 ? INT64_MAX : 1), field.type.scale()};
      case TypeKind::kLong: return number * (INT64_MAX / distinct_);
      default: return number;
    }
  }

  ParquetSettings random_settings() {
    using enum parquet::Encoding::type;
    parquet::WriterProperties::Builder file;
    file.compression(one_of({parquet::Compression::ZSTD, parquet::Compression::SNAPPY,
                             parquet::Compression::UNCOMPRESSED}))
        ->data_page_version(
            one_of({parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}))
        ->write_batch_size(one_of({7, 100, 1024}))
        ->data_pagesize(one_of({100, 3000, 1 << 20}))
        ->dictionary_pagesize_limit(one_of({2000, 1 << 20}))
        ->enable_write_page_index();
    if (below(2) == 0) file.enable_store_decimal_as_integer();
    std::shared_ptr<parquet::SchemaDescriptor> stored;
    data::check(parquet::arrow::ToParquetSchema(data::to_arrow_schema(metadata.schema()).get(), *file.build(),
                                                &stored));
    for (int leaf = 0; leaf < stored->num_columns(); ++leaf) {
      if (below(2) == 0) continue;
      const parquet::ColumnDescriptor& column = *stored->Column(leaf);
      parquet::Encoding::type encoding = one_of({PLAIN, BYTE_STREAM_SPLIT});
      if (column.physical_type() == parquet::Type::BOOLEAN) encoding = one_of({PLAIN, RLE});
      if (column.physical_type() == parquet::Type::BYTE_ARRAY)
        encoding = one_of({PLAIN, DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY});
      if (column.physical_type() == parquet::Type::INT32 || column.physical_type() == parquet::Type::INT64)
        encoding = one_of({encoding, DELTA_BINARY_PACKED});
      file.disable_dictionary(column.path())->encoding(column.path(), encoding);
    }
    return {one_of({1500, 100'000}), file.build()};
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  int32_t last_id_ = 1;
  int64_t null_percent_ = one_of({0, 1, 30, 95});
  int64_t distinct_ = one_of({2, 50, 9000});
};

TEST_P(RandomPages, GiveTheRowsThatWereWrittenWhicheverAreSkipped) {
  constexpr int64_t kRows = 4500;
  evolve({{1, "id", types::int64(), true}, random_field(0), random_field(1), random_field(3)});
  const Schema& schema = metadata.schema();
  std::vector<std::vector<Value>> rows;
  for (int64_t id = 0; id < kRows; ++id) {
    rows.push_back({id});
    for (const Field& field : std::span(schema.fields).subspan(1)) rows.back().push_back(random_value(field));
  }
  const data::BatchPtr written = data::batch_of(schema, rows);
  const Lines all = lines_of(*data::unwrap(arrow::RecordBatchReader::Make({written})), schema);
  const DataFile file = files.parquet(written, random_settings());

  // So little memory makes small batches.
  const Runtime::Scope scope(
      Runtime::current().share({.limits = {.threads = 1, .memory_limit = one_of({1 << 18, 1 << 30})}}));
  ASSERT_EQ(read(file), all);
  for (int turn = 0; turn < 6; ++turn) {
    const Field& tested = schema.fields[turn % 2];
    data::ReadRequest wanted = request();
    if (const Value& value = rows[below(kRows)][turn % 2]; !value.is_null())
      wanted.filter =
          Filter::test(one_of({Op::kIn, Op::kNotIn, Op::kLess, Op::kGreaterEqual}), tested, {value});
    const auto positions = std::make_shared<PositionSet>();
    for (int64_t row = below(300), gap = one_of({1, 5, 1500}); row < kRows; row += 1 + below(gap))
      positions->add(static_cast<uint64_t>(row));
    wanted.only_positions = positions;
    Lines expected;
    for (const uint64_t row : *positions) {
      if (wanted.filter.is_always() ||
          (!wanted.filter.is_never() && passes(wanted.filter, rows[row][turn % 2])))
        expected.push_back(all[row]);
    }
    ASSERT_EQ(read(task_of(file), wanted), expected) << to_string(wanted.filter, schema);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomPages, testing::Range(0, 40));

class PagesTest : public TaskTest {
 protected:
  PagesTest() { evolve({{1, "id", types::int64()}, {2, "kind", types::string()}}); }

  /// In pages of 1,000 rows.
  DataFile write(int64_t first, const std::string& path) {
    std::vector<std::vector<Value>> rows;
    for (int64_t id = first; id < first + 10'000; ++id) rows.push_back({id, id % 2 == 0 ? "even" : "odd"});
    parquet::WriterProperties::Builder file;
    file.max_rows_per_page(1000)->enable_write_page_index();
    return write_plain_parquet(path, data::batch_of(metadata.schema(), rows), {10'000, file.build()});
  }

  /// How many values came from the cache.
  int64_t expect_row(const DataFile& file, const std::string& row) {
    scan = std::make_shared<const ScanContext>(new_scan()->table(), Caching::kOn);
    EXPECT_EQ(read(file).at(0), row);
    return scan->counts().values_from_cache;
  }
};

TEST_F(PagesTest, AreSkippedByTheirIndex) {
  const DataFile file = write(0, files.new_path(".parquet"));
  scan = new_scan();
  EXPECT_THAT(read(file, "id IN (2999, 7000)", {"_pos", "kind"}), ElementsAre("2999|odd", "7000|even"));
  EXPECT_EQ(scan->counts().rows_skipped, 8000);
}

TEST_F(PagesTest, HandOnTheirDictionary) {
  const auto batches =
      data::read_compact(new_scan(), task_of(write(0, files.new_path(".parquet"))), metadata.schema());
  EXPECT_EQ(batches()->columns.at(1)->type()->ToString(),
            arrow::dictionary(arrow::int32(), arrow::utf8())->ToString());
}

TEST_F(PagesTest, ComeFromTheCacheOnlyWhileTheFileIsThereUnchanged) {
  const std::string path = files.new_path(".parquet");
  for (const int64_t first : {100'000, 200'000}) {
    const DataFile file = write(first, path);
    wait_until_files_have_versions();
    for (const int64_t cached : {0, 0, 20'000})
      EXPECT_EQ(expect_row(file, formatted("{}|even", first)), cached);
    std::filesystem::remove(path);
    EXPECT_THROW(expect_row(file, ""), NotFoundError);
  }
}

TEST(HybridDecoder, RefusesRunsThatAreCutShort) {
  const std::vector<uint8_t> bytes{6, 5, 3, 0b10001000};  // Three fives, then a group of eight cut to two.
  std::vector<uint32_t> numbers(5);
  data::HybridDecoder decoder(bytes, 3);
  decoder.read(std::span(numbers));
  EXPECT_THAT(numbers, ElementsAre(5, 5, 5, 0, 1));
  EXPECT_THROW(decoder.skip(1), CorruptFileError);
}

TEST(DeltaDecoder, TakesDifferencesOf33BitsBetweenInts) {
  // Blocks of 128 in 4 parts; 3 values; the first is the greatest int; the least difference is 1 - 2^32.
  std::vector<uint8_t> bytes{0x80, 1,    4,    3,    0xfe, 0xff, 0xff, 0xff, 0x0f,
                             0xfd, 0xff, 0xff, 0xff, 0x1f, 33,   0,    0,    0};
  bytes.insert(bytes.end(), {0, 0, 0, 0, 0xfc, 0xff, 0xff, 0xff, 0x03});  // 0, then 2^33 - 2.
  std::vector<int32_t> numbers(3);
  data::DeltaDecoder decoder(bytes);
  decoder.read(std::span(numbers));
  EXPECT_THAT(numbers, ElementsAre(INT32_MAX, INT32_MIN, INT32_MAX));
  EXPECT_THROW(decoder.read(std::span(numbers)), CorruptFileError);
}

}  // namespace
}  // namespace bergy::test
