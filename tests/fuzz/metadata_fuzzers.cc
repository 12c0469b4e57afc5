#include "base/bytes/compression.h"
#include "bergy/spec/name_mapping.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "format/avro/schema.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"

namespace bergy::fuzz {
namespace {

void use_schema(const Schema& schema) {
  for_each_field(schema.fields, [&](const Field& field) {
    schema.find(full_name(schema, field.id));
    to_text(field.initial_default, field.type);
    to_text(field.write_default, field.type);
  });
  int32_t last_id = 0;
  validate_schema(assign_fresh_ids(schema, last_id), kNewestFormatVersion);
  avro::parse_schema(avro::schema_json(schema.fields, "row"));
}

void parse_table(std::string_view input) {
  const TableMetadata table = parse_table_metadata(std::string(input), "input");
  require_round_trip(table);
  table.unified_partition_fields();
  for (const auto& [name, ref] : table.refs) {
    for (const Snapshot* snapshot : table.ancestry(ref.snapshot_id)) describe_time(snapshot->timestamp_ms);
  }
  if (const auto mapping = table.properties.find(std::string(kNameMappingProperty));
      mapping != table.properties.end())
    tolerate_refusal([&] { to_json(parse_name_mapping(mapping->second)); });
  tolerate_refusal([&] { validate_spec(table.spec(), table.schema()); });
  tolerate_refusal([&] { use_schema(table.schema()); });
  tolerate_refusal([&] {
    static const Expression kFilter("id = 7 OR n < -5 OR price > 1 OR day >= '1969-01-01' OR s LIKE 'abc%'");
    project(bind_filter(kFilter, table.schema()), table.spec(), table.partition_fields(table.spec()));
  });
}

Inputs table_seeds() {
  TableMetadata small = sample_table(2);
  small.schemas[0].fields.resize(2);
  small.specs[1].fields.resize(2);
  small.properties[std::string(kNameMappingProperty)] = to_json(name_mapping_of(small.schema().fields));
  return {to_json(sample_table(1)), to_json(sample_table(3)), to_json(small),
          compress(Codec::kGzip, to_json(small))};
}

void parse_view(std::string_view input) {
  const ViewMetadata view = parse_view_metadata(input, "input");
  require_round_trip(view);
  use_schema(view.schema(view.current_version().schema_id));
}

Inputs view_seeds() {
  ViewMetadata wide = sample_view();
  wide.schemas = sample_table().schemas;
  return {to_json(sample_view()), to_json(wide), compress(Codec::kGzip, to_json(sample_view()))};
}

}  // namespace

std::vector<Fuzzer> metadata_fuzzers() {
  return {{"table_metadata", parse_table, table_seeds}, {"view_metadata", parse_view, view_seeds}};
}

}  // namespace bergy::fuzz
