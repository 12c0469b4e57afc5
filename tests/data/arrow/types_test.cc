#include "bergy/arrow/types.h"

#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "support/errors.h"

namespace bergy::data {
namespace {

TEST(ArrowTypes, EveryTypeSurvivesTheCInterface) {
  Schema schema;
  for (const Type& type : {types::unknown(),
                           types::boolean(),
                           types::int32(),
                           types::int64(),
                           types::float32(),
                           types::float64(),
                           types::decimal(38, 2),
                           types::date(),
                           types::time(),
                           types::timestamp(),
                           types::timestamptz(),
                           types::timestamp_ns(),
                           types::timestamptz_ns(),
                           types::string(),
                           types::uuid(),
                           types::fixed(16),
                           types::binary(),
                           types::geometry("EPSG:3857"),
                           types::geography("OGC:CRS84", "karney"),
                           types::variant(),
                           types::struct_of({{100, "u", types::uuid(), true}}),
                           types::list_of(types::uuid(), true, 101),
                           types::map_of(types::string(), types::uuid(), false, 102, 103)}) {
    const auto id = static_cast<int32_t>(schema.fields.size() + 1);
    schema.fields.push_back({id, "c" + std::to_string(id), type, id % 2 == 0});
  }
  ArrowSchema exported;
  check(arrow::ExportSchema(*to_exported_schema(schema), &exported));
  const Schema imported = from_arrow_schema(*unwrap(arrow::ImportSchema(&exported)));
  ASSERT_EQ(imported.fields.size(), schema.fields.size());
  for (size_t index = 0; index < schema.fields.size(); ++index) {
    EXPECT_TRUE(imported.fields[index] == schema.fields[index]) << schema.fields[index].type.to_string();
  }
}

TEST(ArrowTypes, OtherTypesWidenOrAreRefusedByName) {
  const auto type_of = [](const std::shared_ptr<arrow::DataType>& type) {
    return from_arrow_field(*arrow::field("c", type)).type.to_string();
  };
  EXPECT_EQ(type_of(arrow::uint32()), "long");
  EXPECT_EQ(type_of(arrow::uint64()), "decimal(20, 0)");
  EXPECT_EQ(type_of(arrow::timestamp(arrow::TimeUnit::SECOND, "Asia/Kolkata")), "timestamptz");
  EXPECT_EQ(type_of(arrow::large_list(arrow::dictionary(arrow::int8(), arrow::utf8_view()))), "list<string>");
  EXPECT_ERROR(type_of(arrow::struct_({arrow::field("d", arrow::duration(arrow::TimeUnit::SECOND))})),
               UnsupportedError, "column c.d");
}

TEST(BatchReader, KeepsTheErrorsTypeAndRepeatsIt) {
  int calls = 0;
  const auto reader = make_batch_reader(
      arrow::schema({}), [&]() -> BatchPtr { throw CorruptFileError("call " + std::to_string(++calls)); });
  EXPECT_ERROR(next_batch(*reader), CorruptFileError, "call 1");
  EXPECT_ERROR(next_batch(*reader), CorruptFileError, "call 1");
}

}  // namespace
}  // namespace bergy::data
