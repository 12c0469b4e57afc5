// Reads a table's `write.parquet.*` properties, once for all the files of a writer.
#pragma once

#include <parquet/properties.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "data/write/file_encoder.h"
#include "data/write/parquet/page_compressor.h"
#include "data/write/parquet/parquet_schema.h"

namespace bergy::data {

struct ParquetSettings {
  struct Column {
    /// Absent if it goes by the values.
    std::optional<bool> has_dictionary;
    bool has_statistics = true;
  };

  /// Throws InvalidInputError, naming the property.
  ParquetSettings(const Schema& table_schema, const FormatProperties& format,
                  const VariantLayouts& layouts = {});

  ParquetSchema schema;
  parquet::SchemaDescriptor descriptors;
  /// In the order of the leaves.
  std::vector<Column> columns;
  Compression compression;
  /// For Parquet's library, which writes the footer and the Bloom filters.
  std::shared_ptr<parquet::WriterProperties> properties;
  std::shared_ptr<const arrow::KeyValueMetadata> metadata;

  int64_t row_group_bytes;
  int64_t row_group_rows;
  bool count_uncompressed;
  int64_t page_bytes;
  int64_t page_rows;
  int64_t dictionary_bytes;
  bool has_v2_pages;
};

}  // namespace bergy::data
