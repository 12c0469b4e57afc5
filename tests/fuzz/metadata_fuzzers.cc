#include "format/avro/schema.h"
#include "format/compression.h"
#include "format/name_mapping.h"
#include "format/partition_spec.h"
#include "format/pruning.h"
#include "format/schema.h"
#include "format/value_text.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"

namespace bergy::fuzz {
namespace {

void use_schema(const Schema& schema) {
  format::for_each_field(schema.fields, [&](const Field& field) {
    schema.find(format::full_name(schema, field.id));
    format::to_text(field.initial_default, field.type);
    format::to_text(field.write_default, field.type);
  });
  int32_t last_id = 0;
  format::validate_schema(format::assign_fresh_ids(schema, last_id), format::kNewestFormatVersion);
  format::avro::parse_schema(format::avro::schema_json(schema.fields, "row"));
}

void parse_table(std::string_view input) {
  const format::TableMetadata table = format::parse_table_metadata(std::string(input), "input");
  require_round_trip(table);
  table.unified_partition_fields();
  for (const auto& [name, ref] : table.refs) {
    for (const Snapshot* snapshot : table.ancestry(ref.snapshot_id))
      format::describe_time(snapshot->timestamp_ms);
  }
  if (const auto mapping = table.properties.find(std::string(format::kNameMappingProperty));
      mapping != table.properties.end())
    tolerate_refusal([&] { format::to_json(format::parse_name_mapping(mapping->second)); });
  tolerate_refusal([&] { format::validate_spec(table.spec(), table.schema()); });
  tolerate_refusal([&] { use_schema(table.schema()); });
  tolerate_refusal([&] {
    static const Expression kFilter("id = 7 OR n < -5 OR price > 1 OR day >= '1969-01-01' OR s LIKE 'abc%'");
    format::project(format::bind_filter(kFilter, table.schema()), table.spec(),
                    table.partition_fields(table.spec()));
  });
}

Inputs table_seeds() {
  format::TableMetadata small = sample_table(2);
  small.schemas[0].fields.resize(2);
  small.specs[1].fields.resize(2);
  small.properties[std::string(format::kNameMappingProperty)] =
      format::to_json(format::name_mapping_of(small.schema().fields));
  return {format::to_json(sample_table(1)), format::to_json(sample_table(3)), format::to_json(small),
          format::compress(format::Codec::kGzip, format::to_json(small))};
}

void parse_view(std::string_view input) {
  const format::ViewMetadata view = format::parse_view_metadata(input, "input");
  require_round_trip(view);
  use_schema(view.schema(view.current_version().schema_id));
}

Inputs view_seeds() {
  format::ViewMetadata wide = sample_view();
  wide.schemas = sample_table().schemas;
  return {format::to_json(sample_view()), format::to_json(wide),
          format::compress(format::Codec::kGzip, format::to_json(sample_view()))};
}

}  // namespace

std::vector<Fuzzer> metadata_fuzzers() {
  return {{"table_metadata", parse_table, table_seeds}, {"view_metadata", parse_view, view_seeds}};
}

}  // namespace bergy::fuzz
