#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <orc/OrcFile.hh>

#include <numeric>
#include <random>
#include <set>

#include "base/formatted.h"
#include "bergy/spec/values.h"
#include "data/write/metrics.h"
#include "support/write_fixture.h"

namespace bergy::data {
namespace {

using testing::ElementsAre;

std::string repeat(std::string_view text, int times) {
  std::string result;
  for (int count = 0; count < times; ++count) result += text;
  return result;
}

std::string point_wkb(double x, double y) {
  const std::array coordinates = {x, y};
  return std::string("\x01\x01\0\0\0", 5) +
         std::string(reinterpret_cast<const char*>(coordinates.data()), 16);
}

class DataFileTest : public test::WriteFixture {
 protected:
  void create_with(std::vector<Field> fields, Properties properties = {}) {
    properties.insert({{"format-version", "3"}, {"write.format.default", format_}});
    create({.schema = {std::move(fields)}, .properties = std::move(properties)});
  }

  DataFile only_file() const {
    const std::vector<ScanTask> all = tasks();
    EXPECT_EQ(all.size(), 1);
    return all.at(0).file;
  }

  std::string local_path() const {
    const std::string path = only_file().path;
    return path.substr(path.find('/'));
  }

  /// Such as `3 values, 1 null, 0 NaN, a to b`, with a dash for what is not recorded.
  std::string stats_of(const std::string& column) const {
    const Schema columns = schema();
    const Field& field = *columns.find(column);
    const DataFile file = only_file();
    const auto stats = file.stats.find(field.id);
    if (!stats) return "-";
    const auto count = [](int64_t number) { return number < 0 ? "-" : std::to_string(number); };
    const auto bound = [&](std::optional<std::string_view> bytes) {
      return bytes ? to_text(from_bytes(*bytes, field.type), field.type) : "-";
    };
    return formatted("{} values, {} null, {} NaN, {} to {}", count(stats->value_count),
                     count(stats->null_count), count(stats->nan_count), bound(stats->lower_bound),
                     bound(stats->upper_bound));
  }

  /// A table of `id`, which counts up, and `kind`, which repeats.
  BatchPtr load_numbers(int64_t rows, Properties properties) {
    create_with({{.name = "id", .type = types::int64()}, {.name = "kind", .type = types::int64()}},
                std::move(properties));
    std::vector<int64_t> ids(rows);
    std::iota(ids.begin(), ids.end(), 0);
    std::vector<int64_t> kinds = ids;
    for (int64_t& kind : kinds) kind = kind * kind % 997;
    BatchPtr batch =
        arrow::RecordBatch::Make(to_arrow_schema(schema()), rows, {number_array(ids), number_array(kinds)});
    append(batch);
    return batch;
  }

  std::string format_ = "parquet";
};

class EveryFormat : public DataFileTest, public testing::WithParamInterface<std::string> {
 protected:
  EveryFormat() { format_ = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, EveryFormat, testing::Values("parquet", "orc", "avro"),
                         [](const auto& format) { return format.param; });

TEST_P(EveryFormat, KeepsTheExtremesOfEveryPrimitiveType) {
  constexpr int64_t kYear1 = -62'135'596'800'000'000;
  constexpr int64_t kYear9999 = 253'402'300'799'999'999;
  const Int128 widest = power_of_ten(38) - 1;
  const Value variant(Value::List{std::string("\x01\0\0", 3), "\x0c\x07"});
  const std::vector<std::pair<Type, std::vector<Value>>> columns = {
      {types::boolean(), {true, false, true}},
      {types::int32(), {INT32_MIN, INT32_MAX, 0}},
      {types::int64(), {INT64_MIN, INT64_MAX, 0}},
      {types::float32(), {-0.0, std::nan(""), 1.5}},
      {types::float64(), {-HUGE_VAL, std::nan(""), 5e-324}},
      {types::decimal(9, 2), {Decimal{-1, 2}, Decimal{999'999'999, 2}, Decimal{0, 2}}},
      {types::decimal(18, 0), {Decimal{-128, 0}, Decimal{999'999'999'999'999'999, 0}, Decimal{10, 0}}},
      {types::decimal(38, 9), {Decimal{-widest, 9}, Decimal{widest, 9}, Decimal{-1, 9}}},
      {types::date(), {-719'162, 2'932'896, -1}},
      {types::time(), {0, 86'399'999'999, 1}},
      {types::timestamp(), {kYear1, kYear9999, -1}},
      {types::timestamptz(), {-1'500'000, -999'999, -500'000}},
      {types::timestamp_ns(), {INT64_MIN + 1, INT64_MAX, -1}},
      {types::timestamptz_ns(), {-1'000'000'001, 1, 123'456'789}},
      {types::string(), {"", "😀é中", std::string("a\0b", 3)}},
      {types::uuid(), {std::string(16, '\xff'), std::string(16, '\0'), std::string(16, 'a')}},
      {types::fixed(2), {"ab", "\xff\xfe", "cd"}},
      {types::binary(), {"", "\xff", "a"}},
      {types::unknown(), {{}, {}, {}}},
      {types::variant(), {variant, variant, variant}},
      {types::geometry(), {point_wkb(1, 2), point_wkb(3, 4), point_wkb(5, 6)}},
      {types::geography(), {point_wkb(1, 2), point_wkb(3, 4), point_wkb(5, 6)}},
  };
  std::vector<Field> fields;
  std::vector<std::vector<Value>> rows(4);
  for (const auto& [type, values] : columns) {
    fields.push_back({.name = formatted("{} column", fields.size()), .type = type});
    for (size_t row = 0; row < rows.size(); ++row)
      rows[row].push_back(row < values.size() ? values[row] : Value());
  }
  create_with(fields);
  append(batch_of(schema(), rows));

  const BatchPtr actual = read();
  for (int index = 0; index < std::ssize(fields); ++index) {
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      EXPECT_TRUE(value_at(*actual->column(index), row, fields[index].type) == rows[row][index])
          << fields[index].type.to_string() << ", row " << row << ": " << actual->column(index)->ToString();
    }
  }
  EXPECT_TRUE(only_file().path.ends_with("." + format_));
  EXPECT_EQ(only_file().file_size_in_bytes, std::filesystem::file_size(local_path()));
}

TEST_P(EveryFormat, KeepsNullsAndEmptinessAtEveryDepth) {
  const Type point = types::struct_of({{.name = "x", .type = types::int32(), .required = true},
                                       {.name = "nothing", .type = types::unknown()},
                                       {.name = "tags", .type = types::list_of(types::string())},
                                       {.name = "name", .type = types::string(), .required = true}});
  create_with({{.name = "point", .type = point},
               {.name = "grid", .type = types::list_of(types::list_of(types::decimal(5, 1)))},
               {.name = "by_name", .type = types::map_of(types::string(), point)},
               {.name = "by_number",
                .type = types::map_of(types::int32(), types::boolean(), true),
                .required = true}},
              {{"write.orc.vectorized.batch-size", "2"}});
  const BatchPtr rows = test::json_batch(schema(), R"(
      [null, null, null, []],
      [[1, null, null, "a"], [], [], [[1, true]]],
      [null, [null, [], ["1.5", null]], [["k", null], ["l", [2, null, ["t", null], "b"]]], [[2, false], [3, true]]],
      [[3, null, [], "c"], [["-2.5"]], [["m", [4, null, [], ""]]], []],
      [[5, null, [null, "u"], "d"], null, null, [[4, true]]])");
  append(rows);
  append(rows->Slice(2));
  const auto expected = concatenate({rows, rows->Slice(2)});
  const auto actual = read();
  for (int index = 0; index < rows->num_columns(); ++index) {
    EXPECT_TRUE(actual->column(index)->Equals(expected->column(index))) << actual->column(index)->ToString();
  }
}

TEST_P(EveryFormat, CountsNullsAndNaNsAndLeavesThemOutOfBounds) {
  create_with(
      {{.name = "d", .type = types::float64()},
       {.name = "nans", .type = types::float32()},
       {.name = "s", .type = types::struct_of({{.name = "x", .type = types::int32(), .required = true}})},
       {.name = "l", .type = types::list_of(types::int32())}});
  append("[0.0, NaN, [5], [1]], [NaN, null, null, null], [-0.0, NaN, [7], []], [null, NaN, [6], [2]]");
  const DataFile file = only_file();
  const auto doubles = file.stats.find(1);
  EXPECT_EQ(doubles->lower_bound, to_bytes(-0.0, types::float64()));
  EXPECT_EQ(doubles->upper_bound, to_bytes(0.0, types::float64()));
  EXPECT_THAT(stats_of("d"), testing::StartsWith("4 values, 1 null, 1 NaN"));
  EXPECT_EQ(stats_of("nans"), "4 values, 1 null, 3 NaN, - to -");
  EXPECT_EQ(stats_of("s.x"), "4 values, 1 null, - NaN, 5 to 7");
  EXPECT_THAT(stats_of("l.element"), testing::AnyOf("-", "- values, - null, - NaN, - to -"));
}

TEST_P(EveryFormat, RollsAtTheTargetSizeWithFiguresForEachFile) {
  constexpr int64_t kTarget = 20'000;
  const BatchPtr rows = load_numbers(40'000, {{"write.target-file-size-bytes", std::to_string(kTarget)}});
  int64_t next = 0;
  EXPECT_GT(tasks().size(), 2);
  for (const ScanTask& task : tasks()) {
    EXPECT_LT(task.file.file_size_in_bytes, kTarget * 3 / 2);
    EXPECT_EQ(task.file.stats.find(1)->lower_bound, to_bytes(next, types::int64()));
    next += task.file.record_count;
    EXPECT_EQ(task.file.stats.find(1)->upper_bound, to_bytes(next - 1, types::int64()));
  }
  EXPECT_TRUE(read()->Equals(*rows));
}

TEST_F(DataFileTest, TruncatedBoundsCountCharactersAndCoverEveryRowGroup) {
  create_with({{.name = "long", .type = types::string()},
               {.name = "exact", .type = types::string()},
               {.name = "top", .type = types::string()},
               {.name = "huge", .type = types::string()}},
              {{"write.parquet.row-group-limit", "1"}});
  const std::string highest = repeat("\U0010FFFF", 16);
  const std::vector<std::vector<Value>> rows = {{repeat("é", 17), repeat("a", 16), highest + "x", "b"},
                                                {{}, {}, {}, repeat("z", 8192)}};
  append(batch_of(schema(), rows));
  const std::string counts = "2 values, 1 null, - NaN, ";
  EXPECT_EQ(stats_of("long"), counts + repeat("é", 16) + " to " + repeat("é", 15) + "ê");
  EXPECT_EQ(stats_of("exact"), counts + repeat("a", 16) + " to " + repeat("a", 16));
  EXPECT_EQ(stats_of("top"), counts + highest + " to -");
  EXPECT_EQ(stats_of("huge"), "2 values, 0 null, - NaN, b to " + repeat("z", 15) + "{");
  EXPECT_EQ(only_file().split_offsets.size(), 2);
}

TEST_F(DataFileTest, MetricsFollowTheTablesModes) {
  std::vector<Field> fields;
  for (const char* name : {"a", "b", "c", "d", "e"})
    fields.push_back({.name = name, .type = types::string()});
  create({.schema = {fields},
          .sort_by = {{.column = "e"}},
          .properties = {{"write.metadata.metrics.max-inferred-column-defaults", "2"},
                         {"write.metadata.metrics.column.a", "counts"},
                         {"write.metadata.metrics.column.d", "truncate(1)"}}});
  append(R"(["mm", "mm", "mm", "mm", "mm"])");
  EXPECT_EQ(stats_of("a"), "1 values, 0 null, - NaN, - to -");
  EXPECT_EQ(stats_of("b"), "1 values, 0 null, - NaN, mm to mm");
  EXPECT_EQ(stats_of("c"), "-");
  EXPECT_EQ(stats_of("d"), "1 values, 0 null, - NaN, m to n");
  EXPECT_EQ(stats_of("e"), "1 values, 0 null, - NaN, mm to mm");
}

TEST_F(DataFileTest, GeometryBoundsAreTheCornersOfABox) {
  create_with({{.name = "shape", .type = types::geometry()}});
  append(batch_of(schema(), std::vector<std::vector<Value>>{{point_wkb(1, 9)}, {point_wkb(4, -2)}}));
  const DataFile file = only_file();
  EXPECT_EQ(file.stats.find(1)->lower_bound, point_wkb(1, -2).substr(5));
  EXPECT_EQ(file.stats.find(1)->upper_bound, point_wkb(4, 9).substr(5));
}

TEST_F(DataFileTest, ParquetHasTheSpecificationsTypesAndFieldIds) {
  create_with({{.name = "a", .type = types::decimal(9, 2)},
               {.name = "b", .type = types::decimal(10, 2), .required = true},
               {.name = "c", .type = types::decimal(19, 2)},
               {.name = "d", .type = types::uuid()},
               {.name = "e", .type = types::unknown()},
               {.name = "f g", .type = types::list_of(types::time())},
               {.name = "h", .type = types::variant()}});
  append(R"([null, "1.00", null, null, null, null, null])");
  const auto metadata = parquet::ParquetFileReader::OpenFile(local_path())->metadata();
  Lines columns;
  for (int index = 0; index < metadata->num_columns(); ++index) {
    const parquet::ColumnDescriptor& column = *metadata->schema()->Column(index);
    columns.push_back(formatted("{} {} {}", column.schema_node()->field_id(), column.path()->ToDotString(),
                                parquet::TypeToString(column.physical_type(), column.type_length())));
  }
  EXPECT_THAT(columns, ElementsAre("1 a INT32", "2 b INT64", "3 c FIXED_LEN_BYTE_ARRAY(9)",
                                   "4 d FIXED_LEN_BYTE_ARRAY(16)", "8 f_x20g.list.element INT64",
                                   "-1 h.metadata BYTE_ARRAY", "-1 h.value BYTE_ARRAY"));
  EXPECT_TRUE(metadata->schema()->Column(3)->logical_type()->is_UUID());
  EXPECT_TRUE(metadata->schema()->group_node()->field(5)->logical_type()->is_variant());
  EXPECT_EQ(metadata->RowGroup(0)->ColumnChunk(0)->compression(), arrow::Compression::ZSTD);
}

TEST(Metrics, BoundsOfBytesAreTheLeastAndTheGreatestValue) {
  const Schema schema{{{.id = 1, .name = "b", .type = types::binary()}}};
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    // Few kinds of byte after a common start, so that values tie at every length.
    const std::string start(random() % 18, "\0a\xff"[random() % 3]);
    std::set<std::string> values;
    std::vector<std::vector<Value>> rows(random() % 2, {Value()});
    for (size_t count = 1 + (random() % 6); count > 0; --count) {
      std::string value = start;
      while (random() % 3 != 0) value += "\0a\xff"[random() % 3];
      rows.push_back({*values.insert(value).first});
    }
    const MetricsModes modes;
    MetricsCollector metrics(schema, modes);
    metrics.add(0, *batch_of(schema, rows)->column(0));
    const FileStats stats = metrics.finish({});
    ASSERT_EQ(stats[0].lower_bound, *values.begin());
    ASSERT_EQ(stats[0].upper_bound, *values.rbegin());
  }
}

TEST_F(DataFileTest, ParquetHasDictionariesOnlyWhereValuesRepeat) {
  load_numbers(10'000, {});
  const auto metadata = parquet::ParquetFileReader::OpenFile(local_path())->metadata();
  EXPECT_FALSE(metadata->RowGroup(0)->ColumnChunk(0)->has_dictionary_page());
  EXPECT_TRUE(metadata->RowGroup(0)->ColumnChunk(1)->has_dictionary_page());
  const DataFile file = only_file();
  EXPECT_EQ(file.stats.find(2)->size_in_bytes,
            metadata->RowGroup(0)->ColumnChunk(1)->total_compressed_size());
  EXPECT_THAT(file.split_offsets, ElementsAre(4));
}

TEST_F(DataFileTest, ParquetFollowsTheTablesProperties) {
  load_numbers(10'000, {{"write.parquet.compression-codec", "gzip"},
                        {"write.parquet.compression-level", "1"},
                        {"write.parquet.row-group-size-bytes", "20000"},
                        {"write.parquet.page-version", "v2"},
                        {"write.parquet.stats-enabled.column.kind", "false"},
                        {"write.parquet.dict-encoding-enabled.column.kind", "false"},
                        {"write.parquet.bloom-filter-max-bytes", "2048"},
                        {"write.parquet.bloom-filter-enabled.column.id", "true"}});
  const auto reader = parquet::ParquetFileReader::OpenFile(local_path());
  const auto metadata = reader->metadata();
  EXPECT_GT(metadata->num_row_groups(), 1);
  EXPECT_EQ(only_file().split_offsets.size(), metadata->num_row_groups());
  const auto kind = metadata->RowGroup(0)->ColumnChunk(1);
  EXPECT_EQ(kind->compression(), arrow::Compression::GZIP);
  EXPECT_FALSE(kind->is_stats_set());
  EXPECT_FALSE(kind->has_dictionary_page());
  const auto filters = reader->GetBloomFilterReader().RowGroup(0);
  const auto filter = filters->GetColumnBloomFilter(0);
  EXPECT_TRUE(filter->FindHash(filter->Hash(int64_t{5})));
  EXPECT_EQ(filter->GetBitsetSize(), 2048);
  EXPECT_EQ(filters->GetColumnBloomFilter(1), nullptr);
  EXPECT_EQ(stats_of("kind"), "10000 values, 0 null, - NaN, 0 to 996");
}

TEST_F(DataFileTest, ParquetTakesEveryCodec) {
  for (const char* codec : {"uncompressed", "snappy", "lz4", "lz4_raw", "brotli"}) {
    load_numbers(3, {{"write.parquet.compression-codec", codec}});
    EXPECT_THAT(lines(), ElementsAre("0 0", "1 1", "2 4")) << codec;
  }
  EXPECT_ERROR(load_numbers(1, {{"write.parquet.compression-level", "99"}}), InvalidInputError,
               "write.parquet.compression-level");
}

TEST_F(DataFileTest, OrcColumnsCarryIdsAndItsStripesAreTheSplits) {
  format_ = "orc";
  load_numbers(20'000, {{"write.orc.stripe-size-bytes", "4096"},
                        {"write.orc.compression-codec", "none"},
                        {"write.orc.bloom.filter.columns", "kind, id"}});
  const auto reader = orc::createReader(orc::readLocalFile(local_path()), orc::ReaderOptions());
  EXPECT_EQ(reader->getType().getSubtype(1)->getAttributeValue("iceberg.id"), "2");
  EXPECT_EQ(reader->getType().getSubtype(1)->getAttributeValue("iceberg.required"), "false");
  EXPECT_EQ(reader->getBloomFilters(0, {}).size(), 2);
  std::vector<int64_t> stripes;
  for (uint64_t index = 0; index < reader->getNumberOfStripes(); ++index) {
    stripes.push_back(static_cast<int64_t>(reader->getStripe(index)->getOffset()));
  }
  EXPECT_GT(stripes.size(), 1);
  EXPECT_EQ(only_file().split_offsets, stripes);
}

}  // namespace
}  // namespace bergy::data
