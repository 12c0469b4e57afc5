#include <orc/OrcFile.hh>

#include "data/orc_zones.h"
#include "format/avro/container.h"
#include "task_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;

class OrcRead : public TaskTest {
 protected:
  /// Writes stripes of `rows` rows. With `ids`, each column's id is its ORC column number.
  DataFile write(const std::string& schema, bool ids, int rows,
                 const std::function<void(orc::StructVectorBatch&, int stripe)>& fill, int stripes = 1) {
    data::find_orc_time_zones();
    const auto type = orc::Type::buildTypeFromString(schema);
    for (uint64_t id = 1; ids && id <= type->getMaximumColumnId(); ++id) {
      const_cast<orc::Type*>(type->getTypeByColumnId(id))->setAttribute("iceberg.id", std::to_string(id));
    }
    DataFile file{
        .format = FileFormat::kOrc, .path = files.new_path(".orc"), .record_count = int64_t{rows} * stripes};
    const auto out = orc::writeLocalFile(file.path);
    const auto writer = orc::createWriter(*type, out.get(), orc::WriterOptions().setTimezoneName(zone));
    for (int stripe = 0; stripe < stripes; ++stripe) {
      const auto batch = writer->createRowBatch(rows + 8);
      fill(static_cast<orc::StructVectorBatch&>(*batch), stripe);
      batch->numElements = rows;
      writer->add(*batch);
      if (stripe + 1 < stripes) writer->writeIntermediateFooter();  // Ends the stripe.
    }
    writer->close();
    return file;
  }

  template <typename Batch>
  static Batch& column(orc::StructVectorBatch& batch, int index) {
    return dynamic_cast<Batch&>(*batch.fields[index]);
  }
  template <typename Buffer, typename T>
  static void set(Buffer& buffer, std::initializer_list<T> values) {
    std::ranges::copy(values, buffer.data());
  }
  static void set_longs(orc::ColumnVectorBatch& batch, std::initializer_list<int64_t> values) {
    set(dynamic_cast<orc::LongVectorBatch&>(batch).data, values);
  }

  std::string zone = "GMT";
};

TEST_F(OrcRead, PrimitivesInTheYears1And9999) {
  std::string bytes = "0123456789abcdef";
  const DataFile file = write(
      "struct<a:timestamp,b:timestamp with local time "
      "zone,c:date,d:decimal(5,2),e:decimal(38,0),f:bigint,g:binary,h:boolean,i:float>",
      true, 2, [&](auto& batch, int) {
        for (const int index : {0, 1}) {
          set(column<orc::TimestampVectorBatch>(batch, index).data, {-62135596800, 253402300799});
          set(column<orc::TimestampVectorBatch>(batch, index).nanoseconds, {1000, 999999000});
        }
        set_longs(*batch.fields[2], {-719162, 2932896});
        set(column<orc::Decimal64VectorBatch>(batch, 3).values, {-128, 1});
        set(column<orc::Decimal128VectorBatch>(batch, 4).values,
            {orc::Int128(-1), orc::Int128("99999999999999999999999999999999999999")});
        set_longs(*batch.fields[5], {1, 86399999999});
        auto& uuids = column<orc::StringVectorBatch>(batch, 6);
        set(uuids.data, {bytes.data()});
        set(uuids.length, {16});
        set(uuids.notNull, {'\1', '\0'});
        uuids.hasNulls = true;
        set_longs(*batch.fields[7], {1, 0});
        set(column<orc::DoubleVectorBatch>(batch, 8).data, {0.5, 0.1});
      });
  evolve({{1, "a", types::timestamp()},
          {2, "b", types::timestamptz()},
          {3, "c", types::date()},
          {4, "d", types::decimal(9, 2)},
          {5, "e", types::decimal(38, 0)},
          {6, "f", types::time()},
          {7, "g", types::uuid()},
          {8, "h", types::boolean()},
          {9, "i", types::float64()}});
  EXPECT_THAT(
      read(file),
      ElementsAre("0001-01-01T00:00:00.000001|0001-01-01T00:00:00.000001+00:00|0001-01-01|-1.28|-1|00:00:00."
                  "000001|30313233-3435-3637-3839-616263646566|true|0.5",
                  "9999-12-31T23:59:59.999999|9999-12-31T23:59:59.999999+00:00|9999-12-31|0.01|"
                  "99999999999999999999999999999999999999|23:59:59.999999|null|false|0.10000000149011612"));
  evolve({{1, "a", types::timestamp_ns()}});
  EXPECT_ERROR(read(file), CorruptFileError, "out of range");
}

TEST_F(OrcRead, TimestampIsWhatItsWritersClockShowed) {
  zone = "Asia/Kolkata";
  const DataFile file = write("struct<a:timestamp>", true, 1, [](auto& batch, int) {
    set(column<orc::TimestampVectorBatch>(batch, 0).data, {0});
    set(column<orc::TimestampVectorBatch>(batch, 0).nanoseconds, {1});
  });
  evolve({{1, "a", types::timestamp_ns()}});
  EXPECT_THAT(read(file), ElementsAre("1970-01-01T05:30:00.000000001"));
}

TEST_F(OrcRead, ProjectsInsideListsAndMaps) {
  const DataFile file =
      write("struct<l:array<struct<x:int,y:int>>,m:map<int,int>>", true, 2, [](auto& batch, int) {
        auto& list = column<orc::ListVectorBatch>(batch, 0);
        set(list.offsets, {0, 2, 2});
        set_longs(*dynamic_cast<orc::StructVectorBatch&>(*list.elements).fields[0], {1, 2});
        set_longs(*dynamic_cast<orc::StructVectorBatch&>(*list.elements).fields[1], {3, 4});
        auto& map = column<orc::MapVectorBatch>(batch, 1);
        set(map.offsets, {0, 0, 1});
        set_longs(*map.keys, {5});
        set_longs(*map.elements, {6});
      });
  evolve(
      {{5, "m", types::map_of(types::int32(), types::int64(), false, 6, 7)},
       {1, "l",
        types::list_of(types::struct_of({{4, "y", types::int64()}, {9, "x", types::int32()}}), false, 2)}});
  EXPECT_THAT(read(file), ElementsAre("[]|[{3,null},{4,null}]", "[5:6]|[]"));
}

TEST_F(OrcRead, PositionsHoldAcrossStripesAndRanges) {
  const DataFile file = write(
      "struct<id:bigint>", true, 2,
      [](auto& batch, int64_t stripe) { set_longs(*batch.fields[0], {2 * stripe, (2 * stripe) + 1}); }, 3);
  evolve({{1, "id", types::int64()}});
  const ScanTask task = task_of(file, files.vectors({{file, {3}}}));
  data::ReadRequest later = request({}, {"id", "_pos"});
  later.range.begin = 4;
  EXPECT_THAT(read(task, later), ElementsAre("2|2", "4|4", "5|5"));
  EXPECT_EQ(read(task, data::ReadRequest()).size(), 5);
  write_file(file.path, read_file(file.path).substr(0, 60));
  EXPECT_ERROR(read(file), CorruptFileError, file.path);
}

TEST_F(OrcRead, WithoutIdsNamesDecideOrItIsAnError) {
  const auto fill = [](auto& batch, int) {
    set_longs(*batch.fields[0], {20});
    set_longs(*batch.fields[1], {10});
  };
  evolve({{1, "a", types::int32()}, {2, "B", types::int32()}, {3, "added", types::int32()}});
  EXPECT_THAT(read(write("struct<b:int,a:smallint>", false, 1, fill)), ElementsAre("10|20|null"));
  EXPECT_ERROR(read(write("struct<_col0:int,_col1:int>", false, 1, fill)), CorruptFileError, "_col0");
}

class AvroRead : public TaskTest {
 protected:
  DataFile write(const std::string& fields, int rows,
                 const std::function<void(avro::Encoder, int row)>& encode) {
    avro::ContainerWriter writer(R"({"type": "record", "name": "r", "fields": [)" + fields + "]}", {},
                                 {Codec::kNone});
    for (int row = 0; row < rows; ++row) {
      encode(writer.encoder(), row);
      writer.end_record();
    }
    DataFile file{.format = FileFormat::kAvro, .path = files.new_path(".avro"), .record_count = rows};
    write_file(file.path, writer.finish());
    return file;
  }
};

TEST_F(AvroRead, ProjectsPromotesAndSkips) {
  const DataFile file = write(R"(
      {"name": "skipped", "field-id": 1, "type": {"type": "array", "items": "string", "element-id": 10}},
      {"name": "n", "field-id": 2, "type": ["int", "null"]},
      {"name": "d", "field-id": 3, "type": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}},
      {"name": "t", "field-id": 4, "type": {"type": "long", "logicalType": "timestamp-millis"}},
      {"name": "e", "field-id": 5, "type": {"type": "enum", "name": "e", "symbols": ["x", "y"]}},
      {"name": "m", "field-id": 6, "type": {"type": "map", "values": "long", "key-id": 11, "value-id": 12}},
      {"name": "p", "field-id": 7, "type": {"type": "array", "logicalType": "map", "items": {"type": "record", "name": "kv", "fields": [
          {"name": "key", "field-id": 13, "type": "int"},
          {"name": "value", "field-id": 14, "type": ["null", {"type": "record", "name": "v", "fields": [
              {"name": "x", "field-id": 15, "type": "int"}, {"name": "y", "field-id": 16, "type": "int"}]}]}]}}})",
                              1, [](avro::Encoder out, int) {
                                const auto longs = [&](std::initializer_list<int64_t> numbers) {
                                  for (const int64_t number : numbers) out.write_long(number);
                                };
                                longs({1});
                                out.write_bytes("unwanted");
                                longs({0, 0, -2});
                                out.write_bytes("\x80");
                                longs({1500, 1, 1});
                                out.write_bytes("k");
                                longs({9, 0, 2, 1, 1, 5, 6, 2, 0, 0});
                              });
  evolve(
      {{7, "p", types::map_of(types::int32(), types::struct_of({{16, "y", types::int64()}}), false, 13, 14)},
       {2, "n", types::int64()},
       {3, "d", types::decimal(9, 2)},
       {4, "t", types::timestamp()},
       {5, "e", types::string()},
       {6, "m", types::map_of(types::string(), types::int64(), true, 11, 12)}});
  EXPECT_THAT(read(file), ElementsAre("[1:{6},2:null]|-2|-1.28|1970-01-01T00:00:01.5|y|[k:9]"));
  EXPECT_THAT(read(file, {}, {"_pos"}), ElementsAre("0"));
}

TEST_F(AvroRead, FileCutBetweenBlocksIsAnError) {
  const std::string text(1 << 20, 'x');
  const DataFile file = write(R"({"name": "id", "type": "long"}, {"name": "s", "type": "string"})", 20,
                              [&](avro::Encoder out, int row) {
                                out.write_long(row);
                                out.write_bytes(text);
                              });
  evolve({{1, "s", types::string()}, {2, "id", types::int64()}});
  EXPECT_THAT(read(file, "id IN (0, 8, 19)", {"id", "_pos"}), ElementsAre("0|0", "8|8", "19|19"));
  const std::string bytes = read_file(file.path);
  const std::string sync = bytes.substr(bytes.size() - 16);
  write_file(file.path, bytes.substr(0, bytes.rfind(sync, bytes.size() - 17) + 16));
  EXPECT_ERROR(read(file, {}, {"id"}), CorruptFileError, "but its manifest recorded 20");
  write_file(file.path, bytes.substr(0, bytes.size() - 100));
  EXPECT_ERROR(read(file, {}, {"id"}), CorruptFileError, file.path);
}

}  // namespace
}  // namespace bergy::test
