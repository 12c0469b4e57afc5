#include "data/write/parquet/chunk_encoder.h"

#include <arrow/util/compression.h>
#include <parquet/column_writer.h>

#include <bit>

#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/write/parquet/hybrid_encoder.h"

namespace bergy::data {
namespace {

// Both as in Java.
constexpr int kPageBoundLength = 64;
constexpr size_t kMostBytesOfBounds = 4096;

/// So many rows are about a page at most.
int64_t rows_at_once(const arrow::Array& values, int64_t rows, int64_t page_bytes) {
  const int64_t bytes = arrow::is_binary_like(values.type_id())
                            ? static_cast<const arrow::BinaryArray&>(values).total_values_length()
                            : values.length() * values.type()->byte_width();
  return std::clamp<int64_t>(page_bytes / std::max<int64_t>(1, bytes / rows), 1, kPieceValues);
}

/// Gives their size.
int32_t append_levels(std::span<const uint16_t> levels, int16_t highest, GrowingBuffer& out) {
  const int64_t start = out.size();
  if (highest > 0)
    append_hybrid(levels, static_cast<int>(std::bit_width(static_cast<uint16_t>(highest))), out);
  return static_cast<int32_t>(out.size() - start);
}

void append_levels_with_size(std::span<const uint16_t> levels, int16_t highest, GrowingBuffer& out) {
  if (highest == 0) return;
  const int64_t start = out.size();
  out.extend(sizeof(int32_t));
  const int32_t size = append_levels(levels, highest, out);
  std::memcpy(out.data() + start, &size, sizeof size);
}

/// Parquet asks for the zero that covers both.
Value with_zero_as(const Value& bound, double zero) {
  return bound.is_double() && bound.as_double() == 0 ? Value(zero) : bound;
}

Extremes shortened(Extremes extremes, const Type& type) {
  if (extremes.lower.is_null()) return extremes;
  extremes.lower = truncate_lower_bound(extremes.lower, type, kPageBoundLength);
  Value upper = truncate_upper_bound(extremes.upper, type, kPageBoundLength);
  if (!upper.is_null()) extremes.upper = std::move(upper);
  return extremes;
}

}  // namespace

ChunkEncoder::ChunkEncoder(const ParquetSettings& settings, int column, bool with_dictionary,
                           parquet::BloomFilter* bloom_filter)
    : settings_(settings),
      column_(column),
      descriptor_(*settings.descriptors.Column(column)),
      leaf_(settings.schema.leaves[column]),
      shapes_(is_geospatial(leaf_.type) && settings.columns[column].has_statistics
                  ? std::make_unique<ShapeStatistics>(leaf_.type)
                  : nullptr),
      values_(descriptor_, leaf_.type, with_dictionary, bloom_filter, shapes_.get()),
      has_dictionary_(values_.uses_dictionary()),
      compressor_(settings.compression) {}

void ChunkEncoder::add(const arrow::RecordBatch& rows) {
  LeafWalker walker(rows, leaf_);
  const int64_t at_once = rows_at_once(walker.values(), rows.num_rows(), settings_.page_bytes);
  for (int64_t row = 0; row < rows.num_rows();) {
    const int64_t count = std::min({at_once, rows.num_rows() - row, settings_.page_rows - page_rows_});
    const Slots slots = walker.walk(row, row + count, levels_);
    values_.add(walker.values(), slots);
    row += count;
    page_rows_ += count;
    page_values_ += slots.count;
    // The levels count too, or long lists of few distinct values would fill the memory.
    const bool is_page_full = page_rows_ >= settings_.page_rows ||
                              values_.page_bytes() >= settings_.page_bytes ||
                              std::ssize(levels_.repetition) >= settings_.page_bytes;
    const bool is_dictionary_full =
        values_.uses_dictionary() && std::ssize(values_.dictionary()) >= settings_.dictionary_bytes;
    if (is_page_full || is_dictionary_full) end_page();
    if (is_dictionary_full) values_.stop_dictionary();
  }
}

void ChunkEncoder::end_page() {
  if (page_rows_ == 0) return;
  const auto levels = static_cast<int32_t>(levels_.definition.size());
  pages_.push_back(settings_.has_v2_pages ? v2_page(levels) : v1_page(levels));
  compressed_bytes_ += pages_.back()->size();
  rows_ += std::exchange(page_rows_, 0);
  page_values_ = 0;
  levels_.definition.clear();
  levels_.repetition.clear();
}

std::unique_ptr<parquet::DataPage> ChunkEncoder::v1_page(int32_t levels) {
  GrowingBuffer plain;
  plain.reserve(values_.page_bytes() + levels);
  append_levels_with_size(levels_.repetition, descriptor_.max_repetition_level(), plain);
  append_levels_with_size(levels_.definition, descriptor_.max_definition_level(), plain);
  parquet::EncodedStatistics found = end_values(plain, levels);
  GrowingBuffer stored;
  compressor_.append(plain.view(), stored);
  return std::make_unique<parquet::DataPageV1>(stored.finish(), levels, encoding(), parquet::Encoding::RLE,
                                               parquet::Encoding::RLE, plain.size(), std::move(found), rows_);
}

std::unique_ptr<parquet::DataPage> ChunkEncoder::v2_page(int32_t levels) {
  GrowingBuffer stored;
  const int32_t repetition = append_levels(levels_.repetition, descriptor_.max_repetition_level(), stored);
  const int32_t definition = append_levels(levels_.definition, descriptor_.max_definition_level(), stored);
  GrowingBuffer plain;
  parquet::EncodedStatistics found = end_values(plain, levels);
  const bool is_compressed =
      plain.size() > 0 && settings_.compression.codec != arrow::Compression::UNCOMPRESSED;
  if (plain.size() > 0) compressor_.append(plain.view(), stored);
  return std::make_unique<parquet::DataPageV2>(
      stored.finish(), levels, levels - page_values_, page_rows_, encoding(), definition, repetition,
      plain.size() + definition + repetition, is_compressed, std::move(found), rows_);
}

parquet::EncodedStatistics ChunkEncoder::end_values(GrowingBuffer& out, int64_t levels) {
  Extremes found = values_.end_page(out);
  extremes_.add(found);
  value_count_ += page_values_;
  null_count_ += levels - page_values_;
  return statistics(shortened(std::move(found), leaf_.type), levels - page_values_, page_values_);
}

parquet::EncodedStatistics ChunkEncoder::statistics(const Extremes& extremes, int64_t nulls,
                                                    int64_t values) const {
  parquet::EncodedStatistics result;
  if (!settings_.columns[column_].has_statistics || descriptor_.sort_order() == parquet::SortOrder::UNKNOWN) {
    return result;
  }
  result.set_null_count(nulls);
  result.all_null_value = values == 0;
  // Readers that take NaN for the greatest number would skip it by bounds that leave it out.
  if (extremes.lower.is_null() || extremes.nans > 0) return result;
  std::string lower = values_.bound_bytes(with_zero_as(extremes.lower, -0.0));
  std::string upper = values_.bound_bytes(with_zero_as(extremes.upper, 0.0));
  if (lower.size() + upper.size() > kMostBytesOfBounds) return result;
  result.set_min(std::move(lower)).set_max(std::move(upper));
  result.set_is_signed(descriptor_.sort_order() == parquet::SortOrder::SIGNED);
  return result;
}

parquet::Encoding::type ChunkEncoder::encoding() const {
  return values_.uses_dictionary() ? parquet::Encoding::RLE_DICTIONARY : parquet::Encoding::PLAIN;
}

int64_t ChunkEncoder::write(const std::shared_ptr<arrow::io::OutputStream>& sink,
                            parquet::ColumnChunkMetaDataBuilder& metadata, parquet::PageIndexBuilder& index,
                            const ParquetEncryptor* encryptor) {
  end_page();
  const arrow::util::CodecOptions level(
      settings_.compression.level.value_or(arrow::util::kUseDefaultCompressionLevel));
  const auto writer =
      encryptor != nullptr
          ? encryptor->page_writer(*sink, column_, metadata, index)
          : parquet::PageWriter::Open(
                sink, settings_.compression.codec, &metadata, -1, -1, arrow::default_memory_pool(),
                /*buffered_row_group=*/false, nullptr, nullptr, /*page_write_checksum_enabled=*/true,
                index.GetColumnIndexBuilder(column_), index.GetOffsetIndexBuilder(column_), level);
  int64_t bytes = 0;
  if (has_dictionary_) {
    bytes += writer->WriteDictionaryPage({std::make_shared<arrow::Buffer>(values_.dictionary()),
                                          values_.dictionary_size(), parquet::Encoding::PLAIN});
  }
  for (const auto& page : std::exchange(pages_, {})) bytes += writer->WriteDataPage(*page);

  parquet::EncodedStatistics found = statistics(extremes_, null_count_, value_count_);
  if (found.has_min) found.is_min_value_exact = found.is_max_value_exact = true;
  if (found.is_set()) metadata.SetStatistics(found);
  if (const auto box = shapes_ ? shapes_->encode() : std::nullopt) metadata.SetGeoStatistics(*box);
  writer->Close(has_dictionary_, outgrew_dictionary());
  return bytes;
}

}  // namespace bergy::data
