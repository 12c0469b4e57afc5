#include <parquet/api/writer.h>

#include "base/formatted.h"
#include "bergy/engine/parquet_files.h"
#include "task_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ParquetRead : public TaskTest {
 protected:
  DataFile stored_as(const arrow::FieldVector& fields, const std::string& rows,
                     const ParquetSettings& settings = {}) {
    return files.parquet(batch_from_json(arrow::schema(fields), rows), settings);
  }
  static std::shared_ptr<arrow::Field> with_id(int id, const std::shared_ptr<arrow::DataType>& type) {
    return data::to_arrow_field({id, "c" + std::to_string(id)})->WithType(type);
  }
  /// A letter for each row group: `y` if it is read.
  std::string groups_read(const DataFile& file, const Expression& filter) const {
    std::string groups;
    for (const RowGroup& group : read_parquet_layout(*new_scan(), file, request(filter).filter).row_groups)
      groups += group.may_match ? 'y' : '-';
    return groups;
  }
};

TEST_F(ParquetRead, ReaddedColumnIsNullAndSwappedNamesFollowIds) {
  evolve({{1, "a", types::int32()}, {2, "b", types::int32()}, {3, "v", types::string()}});
  const DataFile file = files.parquet(metadata.schema().fields, R"([[1, 2, "old"]])");
  evolve({{2, "a", types::int32()}, {1, "b", types::int32()}, {4, "v", types::string()}});
  EXPECT_THAT(read(file, "v IS NULL AND a = 2"), ElementsAre("2|1|null"));
  EXPECT_THAT(read(file, "a = 1 OR v = 'old'"), IsEmpty());
  EXPECT_EQ(groups_read(file, "a = 2"), "y");
  EXPECT_EQ(groups_read(file, "a = 1"), "-");
}

TEST_F(ParquetRead, ProjectsInsideStructsListsAndMaps) {
  const auto point = [](int id) {
    return types::struct_of({{id, "x", types::int32()}, {id + 1, "y", types::float32()}});
  };
  const auto evolved = [](int id) {
    return types::struct_of({{id + 100, "z", types::int32(), false, "", 7}, {id, "renamed", types::int64()}});
  };
  evolve({{1, "s", point(10)},
          {2, "l", types::list_of(point(20), false, 4)},
          {3, "m", types::map_of(types::int32(), point(30), false, 5, 6)}});
  const DataFile file = files.parquet(
      metadata.schema().fields, "[[[1, 0.5], [[2, 1], null], [[3, [4, 1]], [5, null]]], [null, null, []]]");
  evolve({{3, "m", types::map_of(types::int64(), evolved(30), false, 5, 6)},
          {1, "s", evolved(10)},
          {2, "l", types::list_of(evolved(20), false, 4)}});
  EXPECT_THAT(read(file), ElementsAre("[3:{7,4},5:null]|{7,1}|[{7,2},null]", "[]|null|null"));
  EXPECT_THAT(read(file, "s.z = 7", {"_pos"}), ElementsAre("0"));
  EXPECT_THAT(read(file, "s.z IS NULL", {"_pos"}), ElementsAre("1"));
}

TEST_F(ParquetRead, DefaultsHoldUnderFiltersAndStoredNullsStay) {
  evolve({{1, "id", types::int64()}});
  const DataFile old_file = files.parquet(metadata.schema().fields, "[[1]]");
  evolve({{1, "id", types::int64()}, {2, "c", types::int32(), false, "", 42, 7}});
  EXPECT_THAT(read(old_file, "c = 42"), ElementsAre("1|42"));
  EXPECT_THAT(read(old_file, "c IS NOT NULL", {"id"}), ElementsAre("1"));
  EXPECT_THAT(read(old_file, "c IS NULL"), IsEmpty());
  EXPECT_THAT(read(files.parquet(metadata.schema().fields, "[[2, null]]")), ElementsAre("2|null"));
}

TEST_F(ParquetRead, MissingRequiredFieldAndWrongTypeAreErrors) {
  const DataFile file = files.parquet({{1, "id", types::string()}}, R"([["x"]])");
  evolve({{2, "needed", types::int64(), true}});
  EXPECT_ERROR(read(file), CorruptFileError, file.path + ": it lacks the required field needed");
  evolve({{1, "id", types::int64()}});
  EXPECT_ERROR(read(file), CorruptFileError, "cannot be read as long");
}

TEST_F(ParquetRead, NameMappingGivesIdsAtEveryDepth) {
  const auto inner = arrow::struct_({arrow::field("q", arrow::int32()), arrow::field("p", arrow::int32())});
  DataFile file =
      stored_as({arrow::field("b", arrow::int32()), arrow::field("a", arrow::int32()),
                 arrow::field("l", arrow::list(inner)), arrow::field("m", arrow::map(arrow::utf8(), inner))},
                R"([[20, 10, [[1, 2]], [["k", [3, 4]]]]])");
  evolve(
      {{1, "x", types::int32()},
       {2, "b", types::int32()},
       {3, "l", types::list_of(types::struct_of({{7, "r", types::int32()}}), false, 6)},
       {4, "m", types::map_of(types::string(), types::struct_of({{10, "r", types::int32()}}), false, 8, 9)},
       {5, "region", types::string()}});
  metadata.properties["schema.name-mapping.default"] =
      R"([{"field-id": 1, "names": ["a"]}, {"field-id": 2, "names": ["b"]},
      {"field-id": 3, "names": ["l"], "fields": [{"field-id": 6, "names": ["element"], "fields": [{"field-id": 7, "names": ["p"]}]}]},
      {"field-id": 4, "names": ["m"], "fields": [{"field-id": 8, "names": ["key"]},
          {"field-id": 9, "names": ["value"], "fields": [{"field-id": 10, "names": ["q"]}]}]}])";
  metadata.specs = {{0, {{5, 1000, "region"}}}};
  file.partition = {"eu"};
  EXPECT_THAT(read(file, "x = 10 AND region = 'eu'"), ElementsAre("10|20|[{2}]|[k:{3}]|eu"));
  EXPECT_THAT(read(file, {}, {"_spec_id", "_partition", "_file"}), ElementsAre("0|{eu}|" + file.path));
  EXPECT_FALSE(read_parquet_layout(*new_scan(), file, {}).is_plain);
}

TEST_F(ParquetRead, WithNeitherIdsNorMappingPositionsDecideOrItIsAnError) {
  const DataFile file =
      stored_as({arrow::field("a", arrow::int32()), arrow::field("b", arrow::int32())}, "[[1, 2]]");
  evolve({{1, "x", types::int32()}, {2, "y", types::int32()}, {3, "added", types::int32()}});
  EXPECT_THAT(read(file), ElementsAre("1|2|null"));
  evolve({{4, "a", types::int32()}});
  EXPECT_ERROR(read(file), CorruptFileError, "schema.name-mapping.default");
  metadata.properties["schema.name-mapping.default"] = R"([{"field-id": 4, "names": ["other"]}])";
  EXPECT_ERROR(read(file), CorruptFileError, "it has no field ids");
}

TEST_F(ParquetRead, ConvertsWhatOtherWritersStore) {
  struct Case {
    std::shared_ptr<arrow::DataType> stored;
    std::string json;
    Type type;
    std::string text;
  };
  const std::vector<Case> cases{
      {arrow::int8(), "-2", types::int32(), "-2"},
      {arrow::uint32(), "4294967294", types::int64(), "4294967294"},
      {arrow::float32(), "0.1", types::float64(), "0.10000000149011612"},
      {arrow::decimal128(5, 2), R"("-1.28")", types::decimal(20, 2), "-1.28"},
      {arrow::decimal128(18, 0), R"("-5")", types::decimal(18, 0), "-5"},
      {arrow::decimal128(38, 1), R"("-0.5")", types::decimal(38, 1), "-0.5"},
      {arrow::date32(), "-1", types::timestamp(), "1969-12-31T00:00:00"},
      {arrow::timestamp(arrow::TimeUnit::MILLI), "-1000", types::timestamp(), "1969-12-31T23:59:59"},
      {arrow::timestamp(arrow::TimeUnit::NANO), "-1", types::timestamp(), "1969-12-31T23:59:59.999999"},
      {arrow::timestamp(arrow::TimeUnit::NANO), "-1", types::timestamp_ns(), "1969-12-31T23:59:59.999999999"},
      {arrow::time32(arrow::TimeUnit::MILLI), "1000", types::time(), "00:00:01"},
      {arrow::binary(), R"("é")", types::string(), "é"},
      {arrow::large_utf8(), R"("x")", types::string(), "x"},
      {arrow::dictionary(arrow::int8(), arrow::utf8()), R"("x")", types::string(), "x"},
  };
  const auto arrow_schema_too = parquet::ArrowWriterProperties::Builder().store_schema()->build();
  for (const auto& file_settings :
       {parquet::default_writer_properties(),
        parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build()}) {
    for (const Case& each : cases) {
      SCOPED_TRACE(each.stored->ToString());
      evolve({{1, "c", each.type}});
      const DataFile file = stored_as({with_id(1, each.stored)}, "[[" + each.json + "], [null]]",
                                      {1, file_settings, arrow_schema_too});
      const Value value = parse_value(each.text, each.type);
      EXPECT_THAT(read(file), ElementsAre(to_text(value, each.type), "null"));
      EXPECT_EQ(groups_read(file, col("c") == each.text), "y-");
      if (!is_floating_point(each.type)) {
        EXPECT_EQ(groups_read(file, col("c") > each.text), "--");
      }
    }
  }
}

TEST_F(ParquetRead, DateBeyondNanosecondsIsAnError) {
  evolve({{1, "c", types::timestamp_ns()}});
  EXPECT_ERROR(read(stored_as({with_id(1, arrow::date32())}, "[[2932896]]")), CorruptFileError,
               "out of the range");
}

TEST_F(ParquetRead, Int96KeepsFarYearsOrNanoseconds) {
  const ParquetSettings int96{
      .arrow = parquet::ArrowWriterProperties::Builder().enable_deprecated_int96_timestamps()->build()};
  evolve({{1, "c", types::timestamp()}});
  const DataFile far = stored_as({with_id(1, arrow::timestamp(arrow::TimeUnit::MICRO))},
                                 R"([["0001-01-01"], ["9999-12-31 23:59:59.999999"]])", int96);
  EXPECT_THAT(read(far, "c > '0001-01-01'"), ElementsAre("9999-12-31T23:59:59.999999"));
  EXPECT_THAT(read(far, "c = '0001-01-01'", {"_pos"}), ElementsAre("0"));
  EXPECT_FALSE(read_parquet_layout(*new_scan(), far, {}).is_plain);
  evolve({{1, "c", types::timestamp_ns()}});
  EXPECT_THAT(read(stored_as({with_id(1, arrow::timestamp(arrow::TimeUnit::NANO))}, "[[1]]", int96)),
              ElementsAre("1970-01-01T00:00:00.000000001"));
}

TEST_F(ParquetRead, TwoLevelLists) {
  using parquet::Repetition;
  using parquet::schema::GroupNode;
  const auto element = parquet::schema::PrimitiveNode::Make(
      "array", Repetition::REPEATED, parquet::LogicalType::None(), parquet::Type::INT32, -1, 2);
  const auto list = GroupNode::Make("l", Repetition::OPTIONAL, {element}, parquet::LogicalType::List(), 1);
  const DataFile file{.path = files.new_path(".parquet"), .record_count = 3};
  const auto writer = parquet::ParquetFileWriter::Open(
      data::unwrap(arrow::io::FileOutputStream::Open(file.path)),
      std::static_pointer_cast<GroupNode>(GroupNode::Make("r", Repetition::REQUIRED, {list})));
  const std::vector<int16_t> definitions{2, 2, 1, 0};
  const std::vector<int16_t> repetitions{0, 1, 0, 0};
  const std::vector<int32_t> values{5, 6};
  static_cast<parquet::Int32Writer*>(writer->AppendRowGroup()->NextColumn())
      ->WriteBatch(4, definitions.data(), repetitions.data(), values.data());
  writer->Close();
  evolve({{1, "l", types::list_of(types::int64(), true, 2)}});
  EXPECT_THAT(read(file), ElementsAre("[5,6]", "[]", "null"));
  EXPECT_FALSE(read_parquet_layout(*new_scan(), file, {}).is_plain);
}

TEST_F(ParquetRead, NanIsOutsideTheBoundsAndZerosAreEqual) {
  evolve({{1, "d", types::float64()}});
  const auto blooms = parquet::WriterProperties::Builder().enable_bloom_filter("d", {.ndv = 100})->build();
  const DataFile file =
      files.parquet(metadata.schema().fields, "[[1.0], [NaN], [-0.0], [-0.0], [null], [null]]", {2, blooms});
  const std::vector<std::pair<std::string, Lines>> cases{{"d > 5", {"1"}},
                                                         {"d <> 1", {"1", "2", "3"}},
                                                         {"d = 0", {"2", "3"}},
                                                         {"d >= 0", {"0", "1", "2", "3"}},
                                                         {"d < 0", {}},
                                                         {"d IS NAN", {"1"}},
                                                         {"d IS NULL", {"4", "5"}},
                                                         {"d IN (0, 1)", {"0", "2", "3"}},
                                                         {"d NOT IN (0, 1)", {"1"}}};
  for (const auto& [filter, positions] : cases) EXPECT_EQ(read(file, filter, {"_pos"}), positions) << filter;
  EXPECT_EQ(groups_read(file, "d > 5"), "yy-");
  EXPECT_EQ(groups_read(file, "d < 1"), "-y-");
}

TEST_F(ParquetRead, StatisticsAndBloomFiltersSkipRowGroups) {
  evolve({{1, "n", types::int64()}, {2, "s", types::string()}});
  const auto blooms = parquet::WriterProperties::Builder()
                          .enable_bloom_filter("n", {.ndv = 100})
                          ->enable_bloom_filter("s", {.ndv = 100})
                          ->build();
  const DataFile file = files.parquet({{1, "n", types::int32()}, {2, "s", types::string()}},
                                      R"([[-1, "a"], [9, "z"], [-2, "é"], [5, "😀"]])", {2, blooms});
  EXPECT_EQ(groups_read(file, "n = 5"), "-y");
  EXPECT_EQ(groups_read(file, "n IN (-1, 3)"), "y-");
  EXPECT_EQ(groups_read(file, "s = 'm'"), "--");
  EXPECT_EQ(groups_read(file, "s = 'm' OR s = 'é'"), "-y");
  EXPECT_THAT(read(file, "s > 'z'", {"n"}), ElementsAre("-2", "5"));
  EXPECT_THAT(read(file, "s NOT LIKE 'é%' AND n < 6", {"s"}), ElementsAre("a", "😀"));
  const ParquetLayout layout = read_parquet_layout(*new_scan(), file, {}, {{2, "s", types::string()}});
  EXPECT_TRUE(layout.is_plain);
  EXPECT_EQ(layout.sources.at(0).stored_index, 1);
}

TEST_F(ParquetRead, RangesCoverTheFileOnceWhateverOffsetsWereRecorded) {
  evolve({{1, "id", types::int64()}});
  DataFile file = files.parquet(metadata.schema().fields, count_to(300), {100});
  file.split_offsets = {4, 700, 650, -3, 1500, 1 << 30};
  file.first_row_id = 0;
  Lines all;
  for (const FileRange& range : split_file(file, 100)) {
    data::ReadRequest part = request({}, {"id", "_pos", "_row_id"});
    part.range = range;
    std::ranges::copy(read(task_of(file), part), std::back_inserter(all));
  }
  EXPECT_EQ(split_file(file, 100).size(), 4);
  EXPECT_EQ(all, read(file, {}, {"id", "id", "id"}));
}

TEST_F(ParquetRead, LineageIsInheritedWhereItIsNull) {
  evolve({{1, "id", types::int64()}});
  DataFile file = files.parquet({{field_ids::kRowId, "_row_id", types::int64()},
                                 {field_ids::kLastUpdatedSequenceNumber, "_s", types::int64()}},
                                "[[7, 1], [8, null], [null, null]]", {1});
  DataFile plain = files.parquet(metadata.schema().fields, count_to(3), {1});
  const Lines lineage{"_row_id", "_last_updated_sequence_number"};
  file.data_sequence_number = plain.data_sequence_number = 4;
  EXPECT_THAT(read(plain, "id = 2", lineage), ElementsAre("null|null"));
  file.first_row_id = plain.first_row_id = 100;
  EXPECT_THAT(read(plain, "id = 2", lineage), ElementsAre("102|4"));
  EXPECT_THAT(read(file, {}, lineage), ElementsAre("7|1", "8|4", "102|4"));
}

TEST_F(ParquetRead, UnknownIgnoresWhatIsStoredAndGeometryIsBytes) {
  const DataFile file =
      stored_as({with_id(1, arrow::int32()), with_id(2, arrow::binary())}, R"([[1, "\u0001"]])");
  evolve({{1, "u", types::unknown()}, {2, "g", types::geography()}});
  EXPECT_THAT(read(file, "u IS NULL"), ElementsAre("null|01"));
}

TEST_F(ParquetRead, ShreddedVariantsArePutTogetherAgain) {
  const auto shredded = [](const std::shared_ptr<arrow::DataType>& type) {
    return arrow::struct_({arrow::field("value", arrow::binary()), arrow::field("typed_value", type)});
  };
  const auto object = arrow::struct_({arrow::field("c", shredded(arrow::list(shredded(arrow::utf8())))),
                                      arrow::field("a", shredded(arrow::int8()))});
  const auto variant =
      arrow::struct_({arrow::field("metadata", arrow::binary()), arrow::field("value", arrow::binary()),
                      arrow::field("typed_value", object)});
  const std::string keys = R"("\u0001\u0003\u0000\u0001\u0002\u0003abc")";
  const std::string b_is_true = R"("\u0002\u0001\u0001\u0000\u0001\u0004")";
  const DataFile file = stored_as(
      {with_id(1, variant)}, formatted(R"([[[{0}, {1}, [[null, [[null, "x"], [null, null]]], [null, 5]]]],
      [[{0}, null, [[null, null], ["\u0000", null]]]], [[{0}, "\u0008", null]], [[{0}, null, null]], [null],
      [["\u0001\u0000\u0000", null, [[null, null], [null, 5]]]]])",
                                       keys, b_is_true));
  evolve({{1, "v", types::variant()}});
  const std::string abc = "010300010203616263/";
  EXPECT_THAT(read(file), ElementsAre(abc + "0203"
                                            "000102"
                                            "0900010b"
                                            "04"
                                            "0302000203057800"
                                            "0c05",          // {a: 5, b: true, c: ["x", null]}
                                      abc + "020100000100",  // {a: null}
                                      abc + "08", abc + "00", "null",
                                      "0101000161/02010000020c05"));  // The key was not in the metadata.
}

TEST_F(ParquetRead, FewerRowsThanRecordedIsAnErrorButOtherMistakesAreNot) {
  evolve({{1, "id", types::int64()}});
  DataFile file = files.parquet(metadata.schema().fields, count_to(3));
  file.record_count = 1;
  file.file_size_in_bytes = 5;
  EXPECT_THAT(read(file), ElementsAre("0", "1", "2"));
  file.record_count = 4;
  EXPECT_ERROR(read(file), CorruptFileError, file.path + ": it has 3 rows, but its manifest recorded 4");
}

TEST_F(ParquetRead, DamagedMissingAndUndecryptableFilesAreNamed) {
  evolve({{1, "id", types::int64()}});
  DataFile file = files.parquet(metadata.schema().fields, count_to(100));
  const std::string bytes = read_file(file.path);
  for (const std::string& damaged : {std::string(), bytes.substr(0, bytes.size() / 2),
                                     bytes.substr(0, 4) + std::string(40, '\xff') + bytes.substr(44)}) {
    write_file(file.path, damaged);
    EXPECT_ERROR(read(file), CorruptFileError, file.path);
  }
  std::filesystem::remove(file.path);
  EXPECT_ERROR(read(file), NotFoundError, file.path);
  write_file(file.path, bytes);
  file.key_metadata = "key";
  EXPECT_ERROR(read(file), Error, file.path);
}

}  // namespace
}  // namespace bergy::test
