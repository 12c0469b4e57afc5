// Writes canonical batches as a Parquet file, choosing its row groups, dictionaries and compression.
#include <arrow/io/interfaces.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/compression.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <bit>
#include <cmath>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/write/checksummed_output.h"
#include "data/write/file_encoder.h"
#include "data/write/parquet_schema.h"
#include "table/properties.h"

namespace bergy::data {
namespace {

constexpr int64_t kMebibyte = 1 << 20;
/// Most engines give a row group to one core, so a table of a million rows should have several.
constexpr int64_t kRowGroupRows = int64_t{1} << 18;
constexpr int64_t kSampleRows = 1024;
/// Even an empty dictionary takes 32 KB.
constexpr size_t kMostColumnsWithDictionaries = 2000;
/// A byte of a plain column, against one of a column with a dictionary.
constexpr int64_t kCostOfCompressing = 3;

/// What all files of one writer share.
struct Settings {
  ParquetSchema schema;
  std::vector<std::string> column_paths;
  /// Columns whose dictionary the table turns on or off; the others go by their values.
  std::vector<bool> dictionary_is_set;
  std::shared_ptr<parquet::WriterProperties> properties;
  std::shared_ptr<const arrow::KeyValueMetadata> metadata;
  int64_t row_group_bytes = 0;
  int64_t row_group_rows = 0;
  bool count_uncompressed = false;
};

void set_compression(parquet::WriterProperties::Builder& builder, const FormatProperties& properties) {
  const std::string name = properties.one_of(
      "parquet.compression-codec", {"zstd", "gzip", "snappy", "lz4", "lz4_raw", "brotli", "uncompressed"});
  // Trino reads only Parquet's older form of LZ4, and DuckDB only the newer. All read Snappy, which is as
  // quick.
  const auto codec = unwrap(arrow::util::Codec::GetCompressionType(name == "lz4" ? "snappy" : name));
  builder.compression(codec);
  if (!arrow::util::Codec::SupportsCompressionLevel(codec)) return;
  if (codec == arrow::Compression::GZIP) builder.compression_level(6);  // As in Java; Arrow's 9 is slow.
  const std::string key = properties.key("parquet.compression-level");
  if (!properties.all().contains(key)) return;
  const int64_t level = integer_property(properties.all(), key, 0, INT32_MIN);
  const int lowest = unwrap(arrow::util::Codec::MinimumCompressionLevel(codec));
  const int highest = unwrap(arrow::util::Codec::MaximumCompressionLevel(codec));
  if (level < lowest || level > highest) {
    throw InvalidInputError(
        formatted("table property {} is {}; {} takes {} to {}", key, level, name, lowest, highest));
  }
  builder.compression_level(static_cast<int>(level));
}

parquet::BloomFilterOptions bloom_filter_options(const FormatProperties& properties, const std::string& name,
                                                 int64_t row_group_rows) {
  const double fpp = properties.probability("parquet.bloom-filter-fpp.column." + name, 0.01);
  const int64_t values = properties.positive("parquet.bloom-filter-ndv.column." + name, row_group_rows);
  // Arrow takes no limit in bytes, so ask for the most values whose filter, a power of two, is within it.
  const auto bytes =
      std::bit_floor<uint64_t>(properties.positive("parquet.bloom-filter-max-bytes", kMebibyte));
  const double most_values = -static_cast<double>(bytes) * std::log(1 - std::pow(fpp, 1.0 / 8));
  return {.ndv = std::clamp<int64_t>(static_cast<int64_t>(std::min(most_values, 1e9)), 1, values),
          .fpp = fpp};
}

void set_column_options(parquet::WriterProperties::Builder& builder, Settings& settings, const Schema& schema,
                        const FormatProperties& properties) {
  parquet::SchemaDescriptor columns;
  columns.Init(settings.schema.root);
  for (int index = 0; index < columns.num_columns(); ++index) {
    const std::string path = columns.Column(index)->path()->ToDotString();
    const std::string name = full_name(schema, settings.schema.leaves[index].field_id);
    const auto flag = [&](std::string_view option, bool fallback) {
      const std::string key = properties.key(formatted("parquet.{}.column.{}", option, name));
      return bool_property(properties.all(), key, fallback);
    };
    if (!flag("stats-enabled", true)) builder.disable_statistics(path);
    if (!flag("dict-encoding-enabled", true)) builder.disable_dictionary(path);
    if (flag("bloom-filter-enabled", false) &&
        columns.Column(index)->physical_type() != parquet::Type::BOOLEAN) {
      builder.enable_bloom_filter(path, bloom_filter_options(properties, name, settings.row_group_rows));
    }
    settings.column_paths.push_back(path);
    settings.dictionary_is_set.push_back(
        properties.all().contains(properties.key("parquet.dict-encoding-enabled.column." + name)));
  }
}

Settings read_settings(const Schema& schema, const FormatProperties& properties) {
  Settings settings{
      .schema = parquet_schema(schema),
      .metadata = arrow::key_value_metadata({"iceberg.schema"}, {schema_text(schema)}),
      .row_group_bytes = properties.positive("parquet.row-group-size-bytes", 128 * kMebibyte),
      .row_group_rows = properties.positive("parquet.row-group-limit", kRowGroupRows),
      .count_uncompressed =
          bool_property(properties.all(), properties.key("parquet.row-group-size-track-uncompressed"), false),
  };
  parquet::WriterProperties::Builder builder;
  builder.data_pagesize(properties.positive("parquet.page-size-bytes", kMebibyte))
      ->max_rows_per_page(properties.positive("parquet.page-row-limit", 20'000))
      ->dictionary_pagesize_limit(properties.positive("parquet.dict-size-bytes", 2 * kMebibyte))
      ->enable_page_checksum()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  if (properties.one_of("parquet.page-version", {"v1", "v2"}) == "v2") {
    builder.data_page_version(parquet::ParquetDataPageVersion::V2);
  }
  set_compression(builder, properties);
  set_column_options(builder, settings, schema, properties);
  settings.properties = builder.build();
  return settings;
}

/// A dictionary of values that do not repeat costs time and saves nothing.
bool repeats(const arrow::Array& values) {
  if (values.null_count() == values.length()) return true;
  const Validity valid(values);
  std::vector<size_t> hashes;
  visit_values(values, [&]<typename Get>(Get get) {
    const int64_t stride = std::max<int64_t>(1, values.length() / kSampleRows);
    for (int64_t row = 0; row < values.length(); row += stride) {
      if (!valid(row)) continue;
      if constexpr (std::is_same_v<ValueOf<Get>, Int128>) {
        hashes.push_back(static_cast<size_t>(get(row)));
      } else {
        hashes.push_back(std::hash<ValueOf<Get>>()(get(row)));
      }
    }
  });
  std::ranges::sort(hashes);
  // With one repeat in 8 a column has about 4,000 distinct values, and with one in 64 about 32,000. So
  // many pay only in a full row group, which a large first batch promises.
  const size_t one_in = values.length() >= 16 * kSampleRows ? 64 : 8;
  return std::ranges::unique(hashes).size() * one_in > hashes.size();
}

class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(ChecksummedOutput& output) : output_(output) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    output_.write({static_cast<const char*>(data), static_cast<size_t>(size)});
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return output_.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  ChecksummedOutput& output_;
};

/// Drives Parquet's column writers itself, since Arrow's file writer can neither say how large the open row
/// group is nor use our threads.
class ParquetEncoder final : public FileEncoder {
 public:
  ParquetEncoder(std::shared_ptr<const Settings> settings, CountingOutput& output,
                 const arrow::RecordBatch& sample)
      : settings_(std::move(settings)), output_(output, FileFormat::kParquet) {
    parquet::WriterProperties::Builder builder(*settings_->properties);
    std::vector<int64_t> costs;
    for (size_t index = 0; index < leaves().size(); ++index) {
      const ArrayPtr values = leaf_values(sample, leaves()[index]).values;
      const bool is_plain = !settings_->dictionary_is_set[index] &&
                            (leaves().size() > kMostColumnsWithDictionaries || !repeats(*values));
      if (is_plain) builder.disable_dictionary(settings_->column_paths[index]);
      costs.push_back(arrow::util::TotalBufferSize(*values) * (is_plain ? kCostOfCompressing : 1));
      order_.push_back(static_cast<int>(index));
    }
    std::ranges::stable_sort(order_, std::greater(), [&](int index) { return costs[index]; });
    file_ = parquet::ParquetFileWriter::Open(std::make_shared<ArrowOutput>(output_), settings_->schema.root,
                                             builder.build(), settings_->metadata);
  }

  void write(const arrow::RecordBatch& batch, const ForEach& for_each_column) override {
    const int64_t row_bytes = std::max<int64_t>(1, bytes_of(batch) / std::max<int64_t>(1, batch.num_rows()));
    for (int64_t offset = 0; offset < batch.num_rows();) {
      if (row_group_ == nullptr) row_group_ = file_->AppendBufferedRowGroup();
      const int64_t room = std::max<int64_t>(100, (settings_->row_group_bytes - group_bytes()) / row_bytes);
      const auto rows = batch.Slice(offset, std::min(room, settings_->row_group_rows - group_rows_));
      for_each_column(order_.size(), [&](size_t turn) { write_column(*rows, order_[turn]); });
      offset += rows->num_rows();
      group_rows_ += rows->num_rows();
      group_input_bytes_ += rows->num_rows() * row_bytes;
      if (group_rows_ >= settings_->row_group_rows || group_bytes() >= settings_->row_group_bytes) {
        flush();
      }
    }
  }

  int64_t pending_bytes() const override {
    return compressed_bytes() + static_cast<int64_t>(static_cast<double>(raw_bytes()) * compression_ratio());
  }

  int64_t buffered_bytes() const override { return compressed_bytes() + raw_bytes(); }

  void flush() override {
    if (row_group_ == nullptr) return;
    std::exchange(row_group_, nullptr)->Close();
    closed_input_bytes_ += std::exchange(group_input_bytes_, 0);
    group_rows_ = 0;
  }

  EncodedFile finish() override {
    flush();
    output_.finish([&] { file_->Close(); });
    EncodedFile result;
    const auto metadata = file_->metadata();
    for (int group = 0; group < metadata->num_row_groups(); ++group) {
      const auto row_group = metadata->RowGroup(group);
      for (int index = 0; index < row_group->num_columns(); ++index) {
        const auto chunk = row_group->ColumnChunk(index);
        result.column_sizes[leaves()[index].field_id] += chunk->total_compressed_size();
        if (index > 0) continue;
        result.split_offsets.push_back(chunk->has_dictionary_page() ? chunk->dictionary_page_offset()
                                                                    : chunk->data_page_offset());
      }
    }
    return result;
  }

 private:
  const std::vector<ParquetLeaf>& leaves() const { return settings_->schema.leaves; }

  void write_column(const arrow::RecordBatch& rows, int index) {
    const LeafValues leaf = leaf_values(rows, leaves()[index]);
    const auto levels = [](const std::vector<int16_t>& all) { return all.empty() ? nullptr : all.data(); };
    parquet::ArrowWriteContext context(arrow::default_memory_pool(), arrow_properties_.get());
    check(row_group_->column(index)->WriteArrow(
        levels(leaf.definition_levels), levels(leaf.repetition_levels), leaf.level_count, *leaf.values,
        &context, leaves()[index].path.back().optional));
  }

  int64_t group_bytes() const { return settings_->count_uncompressed ? group_input_bytes_ : pending_bytes(); }

  int64_t compressed_bytes() const {
    if (row_group_ == nullptr) return 0;
    return row_group_->total_compressed_bytes() + row_group_->total_compressed_bytes_written();
  }

  /// Of the open pages and the dictionaries.
  int64_t raw_bytes() const {
    if (row_group_ == nullptr) return 0;
    const auto open = row_group_->estimated_buffered_stats();
    return open.value_bytes + open.dict_bytes;
  }

  double compression_ratio() const {
    if (closed_input_bytes_ == 0) return 1;
    return std::min(1.0, static_cast<double>(output_.size()) / static_cast<double>(closed_input_bytes_));
  }

  std::shared_ptr<const Settings> settings_;
  ChecksummedOutput output_;
  std::shared_ptr<parquet::ArrowWriterProperties> arrow_properties_ =
      parquet::default_arrow_writer_properties();
  std::unique_ptr<parquet::ParquetFileWriter> file_;
  /// The costliest columns first, so that no thread is left alone with one at the end.
  std::vector<int> order_;
  parquet::RowGroupWriter* row_group_ = nullptr;
  int64_t group_rows_ = 0;
  int64_t group_input_bytes_ = 0;
  int64_t closed_input_bytes_ = 0;
};

}  // namespace

EncoderFactory parquet_encoders(const Schema& schema, const FormatProperties& properties) {
  if (bool_property(properties.all(), "write.parquet.shred-variants", false)) {
    warn("write.parquet.shred-variants is set, but bergy writes variants unshredded");
  }
  return [settings = std::make_shared<const Settings>(read_settings(schema, properties))](
             CountingOutput& output, const arrow::RecordBatch& sample) {
    return std::make_unique<ParquetEncoder>(settings, output, sample);
  };
}

}  // namespace bergy::data
