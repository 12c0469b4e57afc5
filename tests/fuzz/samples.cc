#include "fuzz/samples.h"

#include <algorithm>
#include <array>

#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/value_text.h"
#include "format/avro/container.h"
#include "fuzz/fuzzer.h"
#include "support/table_metadata.h"

namespace bergy::fuzz {
namespace {

Value sample_value(const Type& type) {
  switch (type.kind()) {
    case TypeKind::kUnknown: return {};
    case TypeKind::kBoolean: return true;
    case TypeKind::kFloat:
    case TypeKind::kDouble: return 1.5;
    case TypeKind::kDecimal: return Decimal{-128, type.scale()};
    case TypeKind::kFixed: return std::string(type.length(), 'f');
    default: return type.kind() >= TypeKind::kString ? Value("sixteen bytes: 1") : Value(7);
  }
}

std::vector<Field> sample_columns(int format_version) {
  Schema schema{{{0, "id", types::int64(), true, "the key"},
                 {0, "n", types::int32()},
                 {0, "b", types::boolean()},
                 {0, "f", types::float32()},
                 {0, "d", types::float64()},
                 {0, "price", types::decimal(9, 2)},
                 {0, "day", types::date()},
                 {0, "t", types::time()},
                 {0, "ts", types::timestamptz()},
                 {0, "s", types::string()},
                 {0, "u", types::uuid()},
                 {0, "x", types::fixed(3)},
                 {0, "raw", types::binary()},
                 {0, "points", types::list_of(types::struct_of({{0, "x", types::int32()}}))},
                 {0, "tags", types::map_of(types::string(), types::int32())},
                 {0, "pairs", types::map_of(types::int32(), types::string())},
                 {0, "home", types::struct_of({{0, "city", types::string()}})}}};
  if (format_version == 3) {
    schema.fields.insert(schema.fields.end(), {{0, "ns", types::timestamp_ns()},
                                               {0, "v", types::variant()},
                                               {0, "place", types::geography("srid:4269", "karney")},
                                               {0, "nothing", types::unknown()}});
    for (Field& field : std::span(schema.fields).first(13)) field.write_default = sample_value(field.type);
    schema.fields[14].initial_default = Value(Value::List{Value(Value::List{"k", 1})});
  }
  int32_t last_id = 0;
  return assign_fresh_ids(schema, last_id).fields;
}

TableMetadata make_sample_table(int format_version) {
  TableMetadata table = test::metadata_of(sample_columns(format_version),
                                          {{},
                                           {"bucket(4, id)", "truncate(10, n)", "d", "truncate(50, price)",
                                            "month(day)", "hour(ts)", "truncate(2, s)", "u", "x"}},
                                          format_version);
  table.table_uuid = "9c12d441-03fe-4693-9a96-a0705ddf69c1";
  table.location = "memory://t";
  table.last_column_id = highest_field_id(table.schema().fields);
  table.last_sequence_number = 2;
  table.next_row_id = 20;
  table.schemas[0].identifier_field_ids = {1};
  table.sort_orders.push_back({1, {{.source_id = 2}}});
  table.properties = {{"write.manifest.compression-codec", "uncompressed"}};
  for (const int64_t id : {1, 2}) {
    Snapshot snapshot{.snapshot_id = id, .sequence_number = id, .timestamp_ms = id * 1000};
    if (id == 2) snapshot.parent_snapshot_id = 1;
    snapshot.operation = "append";
    snapshot.manifest_list = "memory://t/list.avro";
    snapshot.schema_id = 0;
    table.snapshots.push_back(std::make_shared<const Snapshot>(std::move(snapshot)));
    table.snapshot_log.push_back({id * 1000, id});
  }
  table.refs = {{"main", {2}}, {"first", {.snapshot_id = 1, .is_tag = true, .max_ref_age_ms = 5}}};
  table.metadata_log = {{1000, "memory://t/v1.metadata.json"}};
  table.statistics = {{2, "memory://t/s", R"({"snapshot-id":2,"statistics-path":"memory://t/s"})"}};
  return table;
}

void write_sample(avro::Encoder& out, const Field& field) {
  const TypeKind kind = field.type.kind();
  if (!field.required && kind != TypeKind::kUnknown) out.write_presence(true);
  if (field.type.is_primitive()) return out.write_value(sample_value(field.type), field.type);
  if (kind == TypeKind::kVariant) {
    out.write_bytes({"\1\0\0", 3});
    return out.write_bytes("\4");
  }
  if (kind != TypeKind::kStruct) out.write_long(1);
  for (const Field& member : field.type.fields()) write_sample(out, member);
  if (kind != TypeKind::kStruct) out.write_long(0);
}

}  // namespace

const TableMetadata& sample_table(int format_version) {
  static const std::array kTables{make_sample_table(1), make_sample_table(2), make_sample_table(3)};
  return kTables.at(format_version - 1);
}

ViewMetadata sample_view() {
  return {
      .view_uuid = "fa6506c3-7681-40c8-86dc-e36561f83385",
      .location = "memory://v",
      .schemas = {{{{1, "total", types::int64()}}}},
      .current_version_id = 1,
      .versions =
          {{1, 0, 1000, {{"engine-name", "bergy"}}, {{"SELECT 1", "spark"}}, {R"({"type":"plan"})"}, "c"}},
      .version_log = {{1000, 1}},
      .properties = {{"version.history.num-entries", "2"}}};
}

DataFile sample_file() {
  const TableMetadata& table = sample_table(2);
  DataFile file{.path = "memory://t/a.parquet", .spec_id = 1, .record_count = 10, .file_size_in_bytes = 99};
  for (const PartitionField& field : table.spec().fields) {
    const Type& source = table.find_field(field.source_id)->type;
    file.partition.push_back(apply_transform(field.transform, sample_value(source), source));
  }
  for (const Field& field : table.schema().fields) {
    if (field.type.is_primitive())
      test::add_stats(file, field, sample_value(field.type), sample_value(field.type), 1, 1);
  }
  file.split_offsets = {4};
  return file;
}

const std::vector<Filter>& sample_filters() {
  static const std::vector<Filter> kFilters = [] {
    std::vector<Filter> filters;
    for (const char* text :
         {"id IN (7, 8) OR n < 3 OR d >= 1.5 OR price <= 2 OR s LIKE 'sixt%' OR b OR f IS NAN",
          "day > '1960-01-01' AND ts <> '2024-01-01' AND u IS NOT NULL AND x >= X'666666'"})
      filters.push_back(bind_filter(text, sample_table().schema()));
    return filters;
  }();
  return kFilters;
}

void use_filter(const Filter& filter) {
  static const DataFile kFile = sample_file();
  const TableMetadata& table = sample_table();
  to_string(filter, table.schema());
  const Pruner pruner(filter, table.spec(), table.partition_fields(table.spec()));
  const bool some_match = pruner.may_match(kFile);
  require(!pruner.all_match(kFile) || some_match, "a file whose rows all match is not skipped");
}

void require_round_trip(const TableMetadata& table) {
  require_success("a table's metadata can be written and read again", [&] {
    const TableMetadata again = parse_table_metadata(to_json(table), "written");
    require(again.schemas == table.schemas && again.snapshots.size() == table.snapshots.size() &&
                again.refs.size() == table.refs.size() && again.properties == table.properties,
            "a table's metadata is read as it was written");
  });
}

void require_round_trip(const ViewMetadata& view) {
  require_success("a view's metadata can be written and read again", [&] {
    const ViewMetadata again = parse_view_metadata(to_json(view), "written");
    require(
        again.schemas == view.schemas && again.current_version().queries == view.current_version().queries,
        "a view's metadata is read as it was written");
  });
}

std::string as_avro_file(std::string_view input) {
  const size_t nul = input.find('\0');
  if (input.starts_with("Obj") || nul == std::string_view::npos || nul + 1 == input.size())
    return std::string(input);
  std::string file = avro::ContainerWriter(std::string(input.substr(0, nul)), {}, {Codec::kNone}).finish();
  const std::string sync = file.substr(file.size() - 16);
  avro::Encoder out(file);
  out.write_long(static_cast<uint8_t>(input[nul + 1]));
  out.write_bytes(input.substr(nul + 2));
  out.write_fixed(sync);
  return file;
}

std::string as_schema_and_records(std::string_view file) {
  avro::ContainerReader reader(file);
  const avro::Block block = reader.next_block().value();
  return reader.metadata().at("avro.schema") + '\0' + static_cast<char>(block.record_count) +
         std::string(block.records.rest());
}

std::vector<std::string> sample_avro_files() {
  std::vector<std::string> files;
  const std::vector<Field>& columns = sample_table().schema().fields;
  const auto add = [&](const std::vector<Field>& fields, Codec codec) {
    avro::ContainerWriter file(avro::schema_json(fields, "row"), {}, {codec});
    for (int row = 0; row < 2; ++row, file.end_record()) {
      avro::Encoder out = file.encoder();
      for (const Field& field : fields) write_sample(out, field);
    }
    files.push_back(file.finish());
    if (codec == Codec::kNone) files.push_back(as_schema_and_records(files.back()));
  };
  add(columns, Codec::kNone);
  for (const Field& column : columns) add({column}, Codec::kNone);
  for (const Codec codec : {Codec::kDeflate, Codec::kSnappy, Codec::kZstd}) add({columns[9]}, codec);
  // What only other writers use: enums, references to named types, and times in milliseconds.
  files.push_back(
      R"({"type":"record","name":"r","fields":[{"name":"a","type":{"type":"enum","name":"e","symbols":["p"]}},)"
      R"({"name":"b","type":"e"},{"name":"c","type":{"type":"int","logicalType":"time-millis"}}]})" +
      std::string("\0\1\0\0\2", 5));
  return files;
}

}  // namespace bergy::fuzz
