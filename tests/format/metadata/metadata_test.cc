#include "base/bytes/compression.h"
#include "bergy/spec/name_mapping.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/table_metadata.h"
#include "format/types/schema_json.h"
#include "support/errors.h"

namespace bergy {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kEarlyVersion1 = R"({
  "format-version": 1, "location": "/t", "last-updated-ms": 5, "last-column-id": 1,
  "schema": {"type": "struct", "fields": [{"id": 1, "name": "x", "required": true, "type": "long"}]},
  "partition-spec": [{"name": "x_z", "transform": "zorder", "source-id": 1}],
  "current-snapshot-id": -1,
  "snapshots": [{"snapshot-id": 7, "timestamp-ms": 4, "manifests": ["/t/m.avro"]}]})";

constexpr const char* kVersion3 = R"json({
  "format-version": 3, "table-uuid": "u", "location": "/t", "last-sequence-number": 2, "last-updated-ms": 5,
  "last-column-id": 9, "next-row-id": 40, "current-schema-id": 1,
  "schemas": [
    {"type": "struct", "schema-id": 0, "fields": [{"id": 9, "name": "gone", "required": false, "type": "date"}]},
    {"type": "struct", "schema-id": 1, "identifier-field-ids": [1], "fields": [
      {"id": 1, "name": "a\"\n", "required": true, "type": "decimal(9,2)", "doc": "é", "initial-default": "14.20"},
      {"id": 2, "name": "m", "required": false, "write-default": {"keys": ["k"], "values": [[1, null]]},
       "type": {"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value-required": false,
                "value": {"type": "list", "element-id": 5, "element": "int", "element-required": false}}},
      {"id": 6, "name": "g", "required": false, "type": "geography(srid:4326, karney)"}]}],
  "default-spec-id": 1, "last-partition-id": 1001,
  "partition-specs": [
    {"spec-id": 0, "fields": [{"name": "gone_day", "transform": "day", "source-id": 9, "field-id": 1000}]},
    {"spec-id": 1, "fields": [{"name": "both", "transform": "bucket[4]", "source-ids": [1, 6], "field-id": 1001}]}],
  "default-sort-order-id": 1,
  "sort-orders": [{"order-id": 1, "fields": [
    {"transform": "identity", "source-id": 1, "direction": "desc", "null-order": "nulls-last"}]}],
  "properties": {"owner": "me"}, "current-snapshot-id": 8,
  "refs": {"main": {"snapshot-id": 8, "type": "branch", "min-snapshots-to-keep": 3},
           "v1": {"snapshot-id": 7, "type": "tag", "max-ref-age-ms": 99}},
  "snapshots": [
    {"snapshot-id": 7, "sequence-number": 1, "timestamp-ms": 3, "manifest-list": "a", "summary": {"operation": "append"}},
    {"snapshot-id": 8, "parent-snapshot-id": 7, "sequence-number": 2, "timestamp-ms": 4, "manifest-list": "b",
     "summary": {"operation": "delete", "theirs": "kept"}, "schema-id": 1, "first-row-id": 30, "added-rows": 10}],
  "statistics": [{"snapshot-id": 7, "statistics-path": "s.puffin", "blob-metadata": [{"type": "new"}]}],
  "vendor-field": {"a": [1, 2]}})json";

std::string with(std::string_view json, std::string_view from, std::string_view to) {
  return std::string(json).replace(json.find(from), from.size(), to);
}

TEST(TableMetadata, ReadsTheEarliestLayout) {
  const TableMetadata metadata =
      parse_table_metadata(compress(Codec::kGzip, kEarlyVersion1), "v1.gz.metadata.json");
  EXPECT_EQ(metadata.schema().fields[0].type, types::int64());
  EXPECT_EQ(metadata.spec().fields[0].field_id, 1000);
  EXPECT_EQ(metadata.spec().fields[0].transform.kind, TransformKind::kUnknown);
  EXPECT_EQ(metadata.last_partition_id, 1000);
  EXPECT_EQ(metadata.current_snapshot(), nullptr);
  EXPECT_EQ(metadata.snapshots[0]->manifests, std::vector<std::string>{"/t/m.avro"});
  EXPECT_EQ(parse_table_metadata(with(kEarlyVersion1, "-1", "null"), "f").current_snapshot(), nullptr);
  EXPECT_EQ(parse_table_metadata(with(kEarlyVersion1, "-1", "7"), "f").current_snapshot()->snapshot_id, 7);

  const std::string json = to_json(metadata);
  EXPECT_THAT(json, HasSubstr(R"("partition-spec":[{"name":"x_z","transform":"zorder","source-id":1)"));
  EXPECT_THAT(json, Not(HasSubstr("sequence-number")));
}

TEST(TableMetadata, WritesBackWhatItDoesNotUnderstand) {
  const TableMetadata read = parse_table_metadata(kVersion3, "f");
  const std::string json = to_json(read);
  for (const char* kept :
       {R"("vendor-field":{"a":[1,2]})", R"("blob-metadata":[{"type":"new"}])", R"("theirs": "kept")",
        R"("transform":"bucket[4]","source-ids":[1,6])", R"("initial-default":"14.20")",
        R"("write-default":{"keys":["k"],"values":[[1,null]]})", "geography(srid:4326, karney)",
        R"("next-row-id":40)"}) {
    EXPECT_THAT(json, HasSubstr(kept));
  }
  const TableMetadata again = parse_table_metadata(json, "f");
  EXPECT_EQ(again.schemas, read.schemas);
  EXPECT_EQ(again.sort_orders, read.sort_orders);
  EXPECT_EQ(again.refs, read.refs);
  EXPECT_EQ(*again.current_snapshot(), *read.current_snapshot());
  EXPECT_EQ(read.schema().fields[0].name, "a\"\n");
  EXPECT_EQ(read.ancestry(8).size(), 2);
}

TEST(TableMetadata, TypesPartitionsWhoseColumnWasDropped) {
  const std::vector<Field> fields = parse_table_metadata(kVersion3, "f").unified_partition_fields();
  EXPECT_EQ(fields,
            (std::vector<Field>{{1000, "gone_day", types::date()}, {1001, "both", types::unknown()}}));
}

TEST(TableMetadata, NamesTheFileAndTheCauseOfDamage) {
  const auto parse = [](const std::string& json) { return parse_table_metadata(json, "/t/v3.json"); };
  EXPECT_ERROR(parse(std::string(kVersion3, 300)), CorruptFileError, "/t/v3.json: it is not valid JSON");
  EXPECT_ERROR(parse(""), CorruptFileError, "empty");
  EXPECT_ERROR(parse(with(kVersion3, "\"location\"", "\"place\"")), CorruptFileError,
               "'location' is missing");
  EXPECT_ERROR(parse(with(kVersion3, ": 40", ": \"x\"")), CorruptFileError,
               "'next-row-id' must be an integer");
  EXPECT_ERROR(parse(with(kVersion3, "\"current-schema-id\": 1", "\"current-schema-id\": 4")),
               CorruptFileError, "no schema 4");
  EXPECT_ERROR(parse(with(kVersion3, "\"current-snapshot-id\": 8", "\"current-snapshot-id\": 7")),
               CorruptFileError, "main is at 8");
  EXPECT_ERROR(parse(with(kEarlyVersion1, "-1", "6")), CorruptFileError, "snapshot 6, which is not listed");
  EXPECT_ERROR(parse(with(kVersion3, ": 3,", ": 4,")), UnsupportedError, "format version 4");
  EXPECT_ERROR(parse(with(kVersion3, "\"date\"", "\"interval\"")), UnsupportedError,
               "field 'gone': unknown type 'interval'");
}

Schema nested_schema() {
  const Type point =
      types::struct_of({{.name = "x", .type = types::float64()}, {.name = "y", .type = types::float64()}});
  int32_t last_id = 0;
  return assign_fresh_ids({{{.name = "id", .type = types::int64(), .required = true},
                            {.name = "at", .type = point},
                            {.name = "path", .type = types::list_of(point)},
                            {.name = "a.b", .type = types::string()}}},
                          last_id);
}

TEST(Schema, NumbersAndFindsFieldsAsJavaDoes) {
  const Schema schema = nested_schema();
  const std::vector<std::pair<std::string, int32_t>> ids = {
      {"id", 1}, {"a.b", 4}, {"AT.Y", 6}, {"path.element", 7}, {"path.element.x", 8}, {"path.y", 9}};
  for (const auto& [name, id] : ids) EXPECT_EQ(require_field(schema, name).id, id) << name;
  EXPECT_EQ(types::struct_of(select_fields(schema, std::vector{9, 5}).fields).to_string(),
            "struct<at: struct<x: double>, path: list<struct<y: double>>>");
  EXPECT_ERROR(require_field(schema, "paht"), InvalidInputError, "did you mean 'path'?");
}

TEST(Schema, KeepsIdsByNameOnReplace) {
  const Schema before{{{1, "id", types::int32()}, {2, "data", types::string()}}};
  int32_t last_id = 2;
  const Schema after =
      assign_fresh_ids({{{0, "data", types::string()}, {0, "extra", types::int32()}}}, last_id, &before);
  EXPECT_EQ(after.fields[0].id, 2);
  EXPECT_EQ(after.fields[1].id, 3);
}

TEST(Schema, RefusesWhatTheSpecificationForbids) {
  EXPECT_ERROR(validate_schema({{{1, "v", types::variant()}}}, 2), InvalidInputError,
               "needs format version 3");
  EXPECT_ERROR(validate_schema({{{1, "a", types::int32()}, {2, "a", types::int32()}}}, 2), InvalidInputError,
               "two columns");
  EXPECT_ERROR(validate_schema({{{1, "a", types::int32()}}, 0, {1}}, 2), InvalidInputError, "can be NULL");
  EXPECT_ERROR(types::decimal(39, 0), InvalidInputError, "1 to 38");
  EXPECT_ERROR(bind_partition_term(PartitionTerm::parse("hour(id)"), nested_schema()), InvalidInputError,
               "does not apply to the type long");
  EXPECT_ERROR(bind_partition_term(PartitionTerm::parse("path.x"), nested_schema()), InvalidInputError,
               "in a list");
  EXPECT_ERROR(validate_spec({0, {{1, 1000, "at", Transform::parse("bucket[2]")}}}, nested_schema()),
               InvalidInputError, "name of a column");
}

TEST(NameMapping, ReadsAliasesAndNesting) {
  const NameMapping mapping = parse_name_mapping(
      R"([{"field-id": 3, "names": ["location"], "fields": [{"field-id": 4, "names": ["latitude", "lat"]}]}, {"names": ["extra"]}])");
  EXPECT_EQ(find_mapped_field(mapping[0].fields, "lat")->field_id, 4);
  EXPECT_EQ(find_mapped_field(mapping, "extra")->field_id, std::nullopt);
  EXPECT_EQ(to_json(name_mapping_of({{1, "l", types::list_of(types::int32(), false, 2)}})),
            R"([{"field-id":1,"names":["l"],"fields":[{"field-id":2,"names":["element"]}]}])");
}

}  // namespace
}  // namespace bergy
