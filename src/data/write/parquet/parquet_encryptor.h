// Writes the pages, the indexes and the footer of one encrypted Parquet file.
#pragma once

#include <parquet/bloom_filter_writer.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <memory>

#include "bergy/storage/file_io.h"
#include "data/parquet_modules.h"
#include "data/write/parquet/parquet_settings.h"
#include "format/encryption/file_key.h"

namespace bergy::data {

class ParquetEncryptor {
 public:
  /// Null for a plain file. The settings must outlive it.
  static std::unique_ptr<ParquetEncryptor> for_file(const OutputFile& file, const ParquetSettings& settings);
  ParquetEncryptor(const FileKey& key, const ParquetSettings& settings);

  /// For the builder of the footer.
  const std::shared_ptr<parquet::WriterProperties>& properties() const { return properties_; }

  /// In place of the library's, for a column of the open row group. It takes only pages of the first version,
  /// since Java and Arrow encrypt those of the second differently.
  std::unique_ptr<parquet::PageWriter> page_writer(arrow::io::OutputStream& sink, int column,
                                                   parquet::ColumnChunkMetaDataBuilder& metadata,
                                                   parquet::PageIndexBuilder& index) const;
  /// Gives its ordinal.
  int16_t end_row_group() { return static_cast<int16_t>(row_group_++); }

  /// All that follows the last row group.
  void write_end(arrow::io::OutputStream& sink, parquet::BloomFilterBuilder& bloom_filters,
                 parquet::PageIndexBuilder& page_index, parquet::FileMetaDataBuilder& footer) const;

 private:
  const ParquetSettings& settings_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  ModuleCipher cipher_;
  int row_group_ = 0;
};

}  // namespace bergy::data
