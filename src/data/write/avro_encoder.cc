// Writes canonical batches as an Avro data or delete file.
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/write/file_encoder.h"
#include "format/avro/container.h"

namespace bergy::data {
namespace {

/// Encodes one row of the array that it was made for.
using RowEncoder = std::function<void(avro::Encoder& out, int64_t row)>;

RowEncoder field_encoder(const ArrayPtr& values, const Field& field);

RowEncoder record_encoder(const std::vector<ArrayPtr>& columns, const std::vector<Field>& fields) {
  std::vector<RowEncoder> encoders;
  for (size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].type.kind() == TypeKind::kUnknown) continue;
    encoders.push_back(field_encoder(columns[index], fields[index]));
  }
  return [encoders = std::move(encoders)](avro::Encoder& out, int64_t row) {
    for (const RowEncoder& encode : encoders) encode(out, row);
  };
}

/// Avro's maps and its arrays of pairs have the same encoding.
RowEncoder repeated_encoder(const arrow::ListArray& lists, const Type& type) {
  const bool is_map = type.kind() == TypeKind::kMap;
  RowEncoder item = record_encoder(
      is_map ? static_cast<const arrow::StructArray&>(*lists.values()).fields() : std::vector{lists.values()},
      type.fields());
  return [&lists, item = std::move(item)](avro::Encoder& out, int64_t row) {
    if (lists.value_length(row) > 0) out.write_long(lists.value_length(row));
    for (int32_t index = lists.value_offset(row); index < lists.value_offset(row + 1); ++index)
      item(out, index);
    out.write_long(0);
  };
}

RowEncoder primitive_encoder(const arrow::Array& values, const Type& type) {
  const int decimal_width = type.kind() == TypeKind::kDecimal ? decimal_byte_width(type.precision()) : 0;
  const bool is_fixed = values.type_id() == arrow::Type::FIXED_SIZE_BINARY;
  RowEncoder encoder;
  visit_values(values, [&]<typename Get>(Get get) {
    encoder = [=](avro::Encoder& out, int64_t row) {
      using Element = ValueOf<Get>;
      if constexpr (std::is_same_v<Element, bool>) {
        out.write_boolean(get(row));
      } else if constexpr (std::is_same_v<Element, float>) {
        out.write_float(get(row));
      } else if constexpr (std::is_same_v<Element, double>) {
        out.write_double(get(row));
      } else if constexpr (std::is_same_v<Element, Int128>) {
        out.write_fixed(decimal_to_bytes(get(row), decimal_width));
      } else if constexpr (std::is_same_v<Element, std::string_view>) {
        is_fixed ? out.write_fixed(get(row)) : out.write_bytes(get(row));
      } else {
        out.write_long(get(row));
      }
    };
  });
  return encoder;
}

RowEncoder value_encoder(const arrow::Array& values, const Type& type) {
  const auto children = [&]() -> const auto& {
    return static_cast<const arrow::StructArray&>(values).fields();
  };
  switch (type.kind()) {
    case TypeKind::kStruct: return record_encoder(children(), type.fields());
    case TypeKind::kVariant: return record_encoder(children(), variant_parts());
    case TypeKind::kList:
    case TypeKind::kMap: return repeated_encoder(static_cast<const arrow::ListArray&>(values), type);
    default: return primitive_encoder(values, type);
  }
}

RowEncoder field_encoder(const ArrayPtr& values, const Field& field) {
  return [values, valid = Validity(*values), required = field.required,
          encode = value_encoder(*values, field.type)](avro::Encoder& out, int64_t row) {
    if (required || out.write_presence(valid(row))) encode(out, row);
  };
}

class AvroEncoder final : public FileEncoder {
 public:
  AvroEncoder(const Schema& schema, CountingOutput& output, avro::ContainerWriter container)
      : schema_(schema), output_(output), container_(std::move(container)) {}

  void write(const arrow::RecordBatch& batch, const ForEach& /*for_each_column*/) override {
    const RowEncoder encode = record_encoder(batch.columns(), schema_.fields);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      avro::Encoder out = container_.encoder();
      encode(out, row);
      container_.end_record();
    }
    flush();
  }

  int64_t pending_bytes() const override {
    return static_cast<int64_t>(container_.size_in_bytes()) - output_.size();
  }
  int64_t buffered_bytes() const override { return 0; }
  void flush() override { output_.write(container_.take_output()); }

  EncodedFile finish() override {
    output_.write(container_.finish());
    return {};
  }

 private:
  const Schema& schema_;
  CountingOutput& output_;
  avro::ContainerWriter container_;
};

}  // namespace

EncoderFactory avro_encoders(const Schema& schema, const FormatProperties& properties) {
  Properties settings;
  for (const std::string name : {"avro.compression-codec", "avro.compression-level"}) {
    const auto found = properties.all().find(properties.key(name));
    if (found != properties.all().end()) settings["write." + name] = found->second;
  }
  return [&schema, compression = avro::Compression::from_properties(settings, "write.avro."),
          json = avro::schema_json(schema.fields, "table"),
          metadata = Properties{{"iceberg.schema", schema_text(schema)}}](
             CountingOutput& output, const arrow::RecordBatch& /*sample*/) {
    return std::make_unique<AvroEncoder>(schema, output, avro::ContainerWriter(json, metadata, compression));
  };
}

}  // namespace bergy::data
