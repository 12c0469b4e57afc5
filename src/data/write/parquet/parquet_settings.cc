#include "data/write/parquet/parquet_settings.h"

#include <arrow/util/compression.h>

#include <bit>
#include <cmath>

#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "format/encryption/file_key.h"
#include "table/properties.h"

namespace bergy::data {
namespace {

constexpr int64_t kMebibyte = 1 << 20;
/// Most engines give a row group to one core, so a table of a million rows should have several.
constexpr int64_t kRowGroupRows = int64_t{1} << 18;

Compression compression_of(const FormatProperties& properties) {
  const std::string name = properties.one_of(
      "parquet.compression-codec", {"zstd", "gzip", "snappy", "lz4", "lz4_raw", "brotli", "uncompressed"});
  // Trino reads only Parquet's older form of LZ4, and DuckDB only the newer. All read Snappy, which is as
  // quick.
  const auto codec = unwrap(arrow::util::Codec::GetCompressionType(name == "lz4" ? "snappy" : name));
  if (!arrow::util::Codec::SupportsCompressionLevel(codec)) return {codec};
  const std::string key = properties.key("parquet.compression-level");
  if (!properties.all().contains(key)) {
    // As in Java; Arrow's 9 is slow.
    return {codec, codec == arrow::Compression::GZIP ? std::optional(6) : std::nullopt};
  }
  const int64_t level = integer_property(properties.all(), key, 0, INT32_MIN);
  const int lowest = unwrap(arrow::util::Codec::MinimumCompressionLevel(codec));
  const int highest = unwrap(arrow::util::Codec::MaximumCompressionLevel(codec));
  if (level < lowest || level > highest) {
    throw InvalidInputError(
        formatted("table property {} is {}; {} takes {} to {}", key, level, name, lowest, highest));
  }
  return {codec, static_cast<int>(level)};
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

}  // namespace

ParquetSettings::ParquetSettings(const Schema& table_schema, const FormatProperties& format,
                                 const VariantLayouts& layouts)
    : schema(parquet_schema(table_schema, layouts)),
      compression(compression_of(format)),
      metadata(arrow::key_value_metadata({"iceberg.schema"}, {schema_text(table_schema)})),
      row_group_bytes(format.positive("parquet.row-group-size-bytes", 128 * kMebibyte)),
      row_group_rows(format.positive("parquet.row-group-limit", kRowGroupRows)),
      count_uncompressed(
          bool_property(format.all(), format.key("parquet.row-group-size-track-uncompressed"), false)),
      page_bytes(format.positive("parquet.page-size-bytes", kMebibyte)),
      page_rows(format.positive("parquet.page-row-limit", 20'000)),
      dictionary_bytes(format.positive("parquet.dict-size-bytes", 2 * kMebibyte)),
      has_v2_pages(format.one_of("parquet.page-version", {"v1", "v2"}) == "v2" &&
                   !format.all().contains(kKeyIdProperty)) {
  descriptors.Init(schema.root);
  parquet::WriterProperties::Builder builder;
  builder.compression(compression.codec);
  for (int index = 0; index < descriptors.num_columns(); ++index) {
    const parquet::ColumnDescriptor& column = *descriptors.Column(index);
    const std::string name = full_name(table_schema, schema.leaves[index].field_id);
    const auto flag = [&](std::string_view option) -> std::optional<bool> {
      const std::string key = format.key(formatted("parquet.{}.column.{}", option, name));
      if (!format.all().contains(key)) return std::nullopt;
      return bool_property(format.all(), key, false);
    };
    columns.push_back({flag("dict-encoding-enabled"), flag("stats-enabled").value_or(true)});
    if (flag("bloom-filter-enabled").value_or(false) && column.physical_type() != parquet::Type::BOOLEAN) {
      builder.enable_bloom_filter(column.path(), bloom_filter_options(format, name, row_group_rows));
    }
  }
  properties = builder.build();
}

}  // namespace bergy::data
