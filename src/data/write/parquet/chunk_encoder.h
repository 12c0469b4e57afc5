// Cuts one column of a Parquet row group into compressed pages, each with its statistics.
#pragma once

#include <parquet/column_page.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "data/write/parquet/leaf_walker.h"
#include "data/write/parquet/parquet_encryptor.h"
#include "data/write/parquet/parquet_settings.h"
#include "data/write/parquet/value_encoder.h"

namespace bergy::data {

/// Parquet's own column writer passes over the values once each for levels, statistics and encoding, and
/// compresses every page alike.
class ChunkEncoder {
 public:
  /// The settings and the filter, which may be null, must outlive it.
  ChunkEncoder(const ParquetSettings& settings, int column, bool with_dictionary,
               parquet::BloomFilter* bloom_filter);

  void add(const arrow::RecordBatch& rows);
  void end_page();
  /// Writes the pages, and describes them for the footer and the page index. Gives their size before
  /// compression. `encryptor` is null for a plain file.
  int64_t write(const std::shared_ptr<arrow::io::OutputStream>& sink,
                parquet::ColumnChunkMetaDataBuilder& metadata, parquet::PageIndexBuilder& index,
                const ParquetEncryptor* encryptor);

  /// Of the pages that have ended.
  int64_t compressed_bytes() const { return compressed_bytes_; }
  const Extremes& extremes() const { return extremes_; }
  /// Of the open page and the dictionary.
  int64_t raw_bytes() const { return values_.page_bytes() + std::ssize(values_.dictionary()); }
  bool outgrew_dictionary() const { return has_dictionary_ && !values_.uses_dictionary(); }

 private:
  std::unique_ptr<parquet::DataPage> v1_page(int32_t levels);
  std::unique_ptr<parquet::DataPage> v2_page(int32_t levels);
  /// Takes the open page's values, and gives its statistics.
  parquet::EncodedStatistics end_values(GrowingBuffer& out, int64_t levels);
  parquet::EncodedStatistics statistics(const Extremes& extremes, int64_t nulls, int64_t values) const;
  parquet::Encoding::type encoding() const;

  const ParquetSettings& settings_;
  int column_;
  const parquet::ColumnDescriptor& descriptor_;
  const ParquetLeaf& leaf_;
  std::unique_ptr<ShapeStatistics> shapes_;
  ValueEncoder values_;
  bool has_dictionary_;
  PageCompressor compressor_;

  PageLevels levels_;
  int64_t page_rows_ = 0;
  int64_t page_values_ = 0;

  std::vector<std::unique_ptr<parquet::DataPage>> pages_;
  int64_t compressed_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t value_count_ = 0;
  int64_t null_count_ = 0;
  Extremes extremes_;
};

}  // namespace bergy::data
