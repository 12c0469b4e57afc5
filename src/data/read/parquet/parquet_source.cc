#include "data/read/parquet/parquet_source.h"

#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "base/runtime/cache.h"
#include "bergy/arrow/io.h"
#include "data/encrypted_files.h"
#include "data/read/parquet/parquet_decryption.h"
#include "data/stored_checksums.h"

namespace bergy::data {
namespace {

parquet::ArrowReaderProperties arrow_properties_for(ParquetTypes types, arrow::TimeUnit::type int96_unit) {
  parquet::ArrowReaderProperties properties(false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(types == ParquetTypes::kWriters);
  properties.set_coerce_int96_timestamp_unit(int96_unit);
  return properties;
}

int64_t start_of(const parquet::RowGroupMetaData& row_group) {
  if (row_group.num_columns() == 0) return 0;
  const auto first = row_group.ColumnChunk(0);
  const bool starts_with_dictionary = first->has_dictionary_page() && first->dictionary_page_offset() > 0;
  return std::max<int64_t>(
      starts_with_dictionary ? first->dictionary_page_offset() : first->data_page_offset(), 0);
}

std::vector<RowGroup> row_groups_of(const parquet::FileMetaData& metadata) {
  std::vector<RowGroup> row_groups;
  int64_t first_row = 0;
  for (int index = 0; index < metadata.num_row_groups(); ++index) {
    const auto stored = metadata.RowGroup(index);
    const RowGroup& group =
        row_groups.emplace_back(RowGroup{first_row, stored->num_rows(), start_of(*stored)});
    if (group.row_count < 0 || __builtin_add_overflow(first_row, group.row_count, &first_row))
      throw CorruptFileError("a row group has an impossible number of rows");
  }
  return row_groups;
}

std::shared_ptr<const ParquetFooter> read_footer(const ParquetSource& source, const FileKey* key) {
  const auto cipher = key != nullptr ? std::optional(read_module_cipher(*source.input, *key)) : std::nullopt;
  parquet::arrow::FileReaderBuilder builder;
  check_decoded(builder.Open(source.arrow_input, source.properties));
  const std::shared_ptr<parquet::FileMetaData> metadata = builder.raw_reader()->metadata();
  // Arrow would restore the writer's dictionaries, views and extension types, and has no setting not to.
  const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata->key_value_metadata());
  if (source.types == ParquetTypes::kStored && pairs && pairs->Contains("ARROW:schema"))
    check(pairs->Delete("ARROW:schema"));
  auto footer =
      std::make_shared<ParquetFooter>(ParquetFooter{metadata, ParquetWriter(metadata->created_by())});
  check_decoded(parquet::arrow::SchemaManifest::Make(
      metadata->schema(), pairs, arrow_properties_for(source.types, arrow::TimeUnit::MICRO),
      &footer->manifest));
  footer->row_groups = row_groups_of(*metadata);
  footer->cipher = cipher;
  return footer;
}

/// Roughly: the parsed footer has a struct for each column chunk, and a few for each column.
int64_t memory_of(const parquet::FileMetaData& metadata) {
  return metadata.size() + (int64_t{1024} * metadata.num_columns() * (metadata.num_row_groups() + 1));
}

}  // namespace

void check_decoded(const arrow::Status& status) {
  if (status.IsIOError() && !carries_exception(status)) throw CorruptFileError(status.message());
  check(status);
}

ByteRange bytes_of(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return {dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset(),
          chunk.total_compressed_size()};
}

ParquetSource::ParquetSource(std::shared_ptr<InputFile> file, ParquetTypes arrow_types, std::string key)
    : input(std::move(file)), types(arrow_types), cache_key(std::move(key)) {
  const FileKey* file_key = parquet_key_of(*input);
  input = verified_if_possible(input, FileFormat::kParquet);
  arrow_input = as_arrow_file(input);
  // Pages are read as they are needed, so that memory does not follow the size of a row group.
  properties.enable_buffered_stream();
  properties.set_buffer_size(1 << 20);
  if (file_key != nullptr) set_decryption(properties, *file_key);
  properties.set_page_checksum_verification(file_key == nullptr &&
                                            !std::dynamic_pointer_cast<VerifiedInput>(input));
  const std::string footer_key = "footer " + cache_key;
  if (!cache_key.empty()) footer = cache::find<ParquetFooter>(footer_key);
  if (footer) return;
  footer = decoding([&] { return read_footer(*this, file_key); });
  const int64_t bytes = memory_of(*footer->metadata);
  if (!cache_key.empty() && cache::is_worth_adding(footer_key, bytes)) cache::add(footer_key, footer, bytes);
}

std::unique_ptr<parquet::arrow::FileReader> ParquetSource::open_arrow_reader(
    arrow::TimeUnit::type int96_unit) const {
  parquet::arrow::FileReaderBuilder builder;
  check_decoded(builder.Open(arrow_input, properties, footer->metadata));
  return decoded(builder.properties(arrow_properties_for(types, int96_unit))->Build());
}

}  // namespace bergy::data
