// Writes canonical batches as an ORC file, with Iceberg's field ids and type attributes.
#include <orc/OrcFile.hh>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/arrow/status.h"
#include "bergy/spec/schemas.h"
#include "data/orc_zones.h"
#include "data/write/checksummed_output.h"
#include "data/write/file_encoder.h"
#include "table/properties.h"

namespace bergy::data {
namespace {

using OrcType = std::unique_ptr<orc::Type>;

OrcType field_type(const Field& field);

OrcType marked(OrcType type, const std::string& key, const std::string& value) {
  type->setAttribute(key, value);
  return type;
}

OrcType struct_type(const std::vector<Field>& fields) {
  OrcType type = orc::createStructType();
  for (const Field& field : fields) {
    if (!is_omitted(field, fields)) type->addStructField(field.name, field_type(field));
  }
  return type;
}

OrcType variant_type() {
  OrcType type = orc::createStructType();
  for (const Field& part : variant_parts())
    type->addStructField(part.name, orc::createPrimitiveType(orc::BINARY));
  return marked(std::move(type), "iceberg.struct-type", "VARIANT");
}

/// By Appendix A of the specification.
OrcType orc_type(const Type& type) {
  const auto plain = orc::createPrimitiveType;
  const auto binary = [&](const char* kind) {
    return marked(plain(orc::BINARY), "iceberg.binary-type", kind);
  };
  const auto timestamp = [&](orc::TypeKind kind, const char* unit) {
    return marked(plain(kind), "iceberg.timestamp-unit", unit);
  };
  switch (type.kind()) {
    case TypeKind::kBoolean: return plain(orc::BOOLEAN);
    case TypeKind::kUnknown:
    case TypeKind::kInt: return plain(orc::INT);
    case TypeKind::kLong: return marked(plain(orc::LONG), "iceberg.long-type", "LONG");
    case TypeKind::kFloat: return plain(orc::FLOAT);
    case TypeKind::kDouble: return plain(orc::DOUBLE);
    case TypeKind::kDecimal: return orc::createDecimalType(type.precision(), type.scale());
    case TypeKind::kDate: return plain(orc::DATE);
    case TypeKind::kTime: return marked(plain(orc::LONG), "iceberg.long-type", "TIME");
    case TypeKind::kTimestamp: return timestamp(orc::TIMESTAMP, "MICROS");
    case TypeKind::kTimestampTz: return timestamp(orc::TIMESTAMP_INSTANT, "MICROS");
    case TypeKind::kTimestampNs: return timestamp(orc::TIMESTAMP, "NANOS");
    case TypeKind::kTimestampTzNs: return timestamp(orc::TIMESTAMP_INSTANT, "NANOS");
    case TypeKind::kString: return plain(orc::STRING);
    case TypeKind::kUuid: return binary("UUID");
    case TypeKind::kFixed: return marked(binary("FIXED"), "iceberg.length", std::to_string(type.length()));
    case TypeKind::kBinary: return binary("BINARY");
    case TypeKind::kGeometry: return binary("GEOMETRY");
    case TypeKind::kGeography: return binary("GEOGRAPHY");
    case TypeKind::kVariant: return variant_type();
    case TypeKind::kStruct: return struct_type(type.fields());
    case TypeKind::kList: return orc::createListType(field_type(type.fields()[0]));
    case TypeKind::kMap: break;
  }
  return orc::createMapType(field_type(type.fields()[0]), field_type(type.fields()[1]));
}

OrcType field_type(const Field& field) {
  return marked(marked(orc_type(field.type), "iceberg.id", std::to_string(field.id)), "iceberg.required",
                field.required ? "true" : "false");
}

void fill(orc::ColumnVectorBatch& out, const arrow::Array& values, const Field& field);

void fill_fields(orc::ColumnVectorBatch& out, const std::vector<Field>& fields,
                 const std::function<ArrayPtr(int index)>& column) {
  auto child = static_cast<orc::StructVectorBatch&>(out).fields.begin();
  for (int index = 0; index < std::ssize(fields); ++index) {
    if (!is_omitted(fields[index], fields)) fill(**child++, *column(index), fields[index]);
  }
}

/// Sets the offsets, and gives the items.
ArrayPtr fill_offsets(orc::DataBuffer<int64_t>& offsets, const arrow::Array& values) {
  const auto& lists = static_cast<const arrow::ListArray&>(values);
  const Validity valid(lists);
  offsets[0] = 0;
  for (int64_t row = 0; row < lists.length(); ++row) {
    offsets[row + 1] = offsets[row] + (valid(row) ? lists.value_length(row) : 0);
  }
  return unwrap(lists.Flatten());
}

void set_timestamp(orc::TimestampVectorBatch& out, int64_t row, int64_t value, const Field& field) {
  const bool nanos =
      field.type.kind() == TypeKind::kTimestampNs || field.type.kind() == TypeKind::kTimestampTzNs;
  const int64_t per_second = nanos ? kNanosPerSecond : kMicrosPerSecond;
  out.data[row] = floor_div(value, per_second);
  out.nanoseconds[row] = floor_mod(value, per_second) * (kNanosPerSecond / per_second);
  // ORC rounds seconds towards zero, so this second would be stored as the one after it. A negative
  // fraction, which Arrow writes too, keeps the value.
  if (out.data[row] == -1 && out.nanoseconds[row] >= 1'000'000) {
    out.data[row] = 0;
    out.nanoseconds[row] -= kNanosPerSecond;
  }
}

template <typename Element>
void set_value(orc::ColumnVectorBatch& out, int64_t row, Element value, const Field& field) {
  if constexpr (std::is_same_v<Element, std::string_view>) {
    auto& strings = static_cast<orc::StringVectorBatch&>(out);
    strings.data[row] = const_cast<char*>(value.data());  // The writer only reads them.
    strings.length[row] = std::ssize(value);
  } else if constexpr (std::is_floating_point_v<Element>) {
    static_cast<orc::DoubleVectorBatch&>(out).data[row] = value;
  } else if constexpr (std::is_same_v<Element, Int128>) {
    if (field.type.precision() <= 18) {
      static_cast<orc::Decimal64VectorBatch&>(out).values[row] = static_cast<int64_t>(value);
    } else {
      static_cast<orc::Decimal128VectorBatch&>(out).values[row] = {static_cast<int64_t>(value >> 64),
                                                                   static_cast<uint64_t>(value)};
    }
  } else if (is_timestamp(field.type)) {
    set_timestamp(static_cast<orc::TimestampVectorBatch&>(out), row, value, field);
  } else {
    static_cast<orc::LongVectorBatch&>(out).data[row] = value;
  }
}

void fill(orc::ColumnVectorBatch& out, const arrow::Array& values, const Field& field) {
  const int64_t rows = values.length();
  const Validity valid(values);
  out.resize(rows);
  out.numElements = rows;
  out.hasNulls = values.null_count() > 0;
  for (int64_t row = 0; row < rows; ++row) out.notNull[row] = valid(row) ? 1 : 0;

  const std::vector<Field>& children = field.type.fields();
  const auto child = [&](int index) { return struct_field(values, index); };
  switch (field.type.kind()) {
    case TypeKind::kUnknown: return;
    case TypeKind::kStruct: return fill_fields(out, children, child);
    case TypeKind::kVariant: return fill_fields(out, variant_parts(), child);
    case TypeKind::kList: {
      auto& lists = static_cast<orc::ListVectorBatch&>(out);
      return fill(*lists.elements, *fill_offsets(lists.offsets, values), children[0]);
    }
    case TypeKind::kMap: {
      auto& maps = static_cast<orc::MapVectorBatch&>(out);
      const ArrayPtr entries = fill_offsets(maps.offsets, values);
      fill(*maps.keys, *struct_field(*entries, 0), children[0]);
      return fill(*maps.elements, *struct_field(*entries, 1), children[1]);
    }
    default: break;
  }
  visit_values(values, [&](auto get) {
    for (int64_t row = 0; row < rows; ++row) set_value(out, row, get(row), field);
  });
}

struct OrcSettings {
  OrcType type;
  orc::WriterOptions options;
  int64_t batch_rows = 0;
};

std::set<uint64_t> bloom_filter_columns(const orc::Type& root, const Schema& schema,
                                        const FormatProperties& properties) {
  std::set<std::string> ids;
  const std::string names = string_property(properties.all(), properties.key("orc.bloom.filter.columns"), "");
  for (const std::string& name : split(names, ',')) {
    const Field* field = schema.find(trim(name));
    if (field != nullptr) ids.insert(std::to_string(field->id));
  }
  std::set<uint64_t> columns;
  for (uint64_t column = 1; column <= root.getMaximumColumnId(); ++column) {
    const orc::Type& type = *root.getTypeByColumnId(column);
    if (type.hasAttributeKey("iceberg.id") && ids.contains(type.getAttributeValue("iceberg.id"))) {
      columns.insert(column);
    }
  }
  return columns;
}

std::shared_ptr<const OrcSettings> read_orc_settings(const Schema& schema,
                                                     const FormatProperties& properties) {
  static const std::map<std::string, orc::CompressionKind> codecs = {{"zlib", orc::CompressionKind_ZLIB},
                                                                     {"zstd", orc::CompressionKind_ZSTD},
                                                                     {"snappy", orc::CompressionKind_SNAPPY},
                                                                     {"lz4", orc::CompressionKind_LZ4},
                                                                     {"none", orc::CompressionKind_NONE}};
  find_orc_time_zones();
  auto settings = std::make_shared<OrcSettings>();
  settings->type = struct_type(schema.fields);
  settings->batch_rows = properties.positive("orc.vectorized.batch-size", 1024);
  const bool speed = properties.one_of("orc.compression-strategy", {"speed", "compression"}) == "speed";
  settings->options.setStripeSize(properties.positive("orc.stripe-size-bytes", int64_t{64} << 20))
      .setCompression(
          codecs.at(properties.one_of("orc.compression-codec", {"zlib", "zstd", "snappy", "lz4", "none"})))
      .setCompressionStrategy(speed ? orc::CompressionStrategy_SPEED : orc::CompressionStrategy_COMPRESSION)
      .setDictionaryKeySizeThreshold(0.8)
      // This also numbers the columns, which ORC would otherwise do later, from several threads at once.
      .setColumnsUseBloomFilter(bloom_filter_columns(*settings->type, schema, properties))
      .setBloomFilterFPP(properties.probability("orc.bloom.filter.fpp", 0.05));
  return settings;
}

class OrcOutput final : public orc::OutputStream {
 public:
  explicit OrcOutput(ChecksummedOutput& output) : output_(output) {}

  uint64_t getLength() const override { return output_.size(); }
  uint64_t getNaturalWriteSize() const override { return uint64_t{128} << 10; }
  const std::string& getName() const override { return name_; }
  void write(const void* bytes, size_t size) override {
    output_.write({static_cast<const char*>(bytes), size});
  }
  void flush() override {}
  void close() override {}

 private:
  ChecksummedOutput& output_;
  std::string name_ = "a data file";
};

/// ORC writes nothing but whole stripes, which is how this knows where they start.
class OrcEncoder final : public FileEncoder {
 public:
  OrcEncoder(const Schema& schema, std::shared_ptr<const OrcSettings> settings, CountingOutput& output)
      : schema_(schema),
        settings_(std::move(settings)),
        output_(output, FileFormat::kOrc),
        stream_(output_),
        writer_(orc::createWriter(*settings_->type, &stream_, settings_->options)),
        vectors_(writer_->createRowBatch(1)),
        stripe_start_(output.size()) {}

  void write(const arrow::RecordBatch& batch, const ForEach& /*for_each_column*/) override {
    const int64_t row_bytes = 1 + (bytes_of(batch) / batch.num_rows());
    for (int64_t offset = 0; offset < batch.num_rows(); offset += settings_->batch_rows) {
      const BatchPtr rows = batch.Slice(offset, settings_->batch_rows);
      vectors_->resize(rows->num_rows());
      vectors_->numElements = rows->num_rows();
      std::fill_n(vectors_->notNull.data(), rows->num_rows(), 1);
      fill_fields(*vectors_, schema_.fields, [&](int index) { return rows->column(index); });
      writer_->add(*vectors_);
      stripe_input_bytes_ += rows->num_rows() * row_bytes;
      if (output_.size() > stripe_start_) end_stripe();
    }
  }

  /// ORC does not tell, so this goes by the stripes so far.
  int64_t pending_bytes() const override {
    if (closed_input_bytes_ == 0) return stripe_input_bytes_ / 4;
    return static_cast<int64_t>(Int128{stripe_input_bytes_} * output_.size() / closed_input_bytes_);
  }

  int64_t buffered_bytes() const override { return pending_bytes(); }

  void flush() override {
    if (stripe_input_bytes_ == 0) return;
    writer_->writeIntermediateFooter();
    end_stripe();
  }

  EncodedFile finish() override {
    if (stripe_input_bytes_ > 0) result_.split_offsets.push_back(stripe_start_);
    output_.finish([&] { writer_->close(); });
    return std::move(result_);
  }

 private:
  void end_stripe() {
    result_.split_offsets.push_back(std::exchange(stripe_start_, output_.size()));
    closed_input_bytes_ += std::exchange(stripe_input_bytes_, 0);
  }

  const Schema& schema_;
  std::shared_ptr<const OrcSettings> settings_;
  ChecksummedOutput output_;
  OrcOutput stream_;
  std::unique_ptr<orc::Writer> writer_;
  std::unique_ptr<orc::ColumnVectorBatch> vectors_;
  int64_t stripe_start_;
  int64_t stripe_input_bytes_ = 0;
  int64_t closed_input_bytes_ = 0;
  EncodedFile result_;
};

}  // namespace

EncoderFactory orc_encoders(const Schema& schema, const FormatProperties& properties) {
  return [&schema, settings = read_orc_settings(schema, properties)](CountingOutput& output,
                                                                     const arrow::RecordBatch& /*sample*/) {
    return std::make_unique<OrcEncoder>(schema, settings, output);
  };
}

}  // namespace bergy::data
