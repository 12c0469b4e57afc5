// Writes canonical batches as a Parquet file, choosing its row groups and dictionaries.
#include <arrow/io/interfaces.h>
#include <arrow/util/byte_size.h>
#include <parquet/bloom_filter_writer.h>
#include <parquet/file_writer.h>

#include "data/write/checksummed_output.h"
#include "data/write/parquet/chunk_encoder.h"
#include "data/write/variants/shredding_encoder.h"

namespace bergy::data {
namespace {

constexpr int64_t kSampleRows = 1024;
/// Each dictionary takes memory while its row group is open.
constexpr size_t kMostColumnsWithDictionaries = 2000;
/// A byte of a plain column, against one of a column with a dictionary.
constexpr int64_t kCostOfCompressing = 3;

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

/// Parquet's library writes the pages' headers, the indexes and the footer.
class ParquetEncoder final : public FileEncoder {
 public:
  ParquetEncoder(std::shared_ptr<const ParquetSettings> settings, CountingOutput& output,
                 const arrow::RecordBatch& sample)
      : settings_(std::move(settings)),
        output_(output, FileFormat::kParquet),
        encryptor_(ParquetEncryptor::for_file(output.file(), *settings_)),
        footer_(parquet::FileMetaDataBuilder::Make(
            &settings_->descriptors, encryptor_ ? encryptor_->properties() : settings_->properties)),
        page_index_(parquet::PageIndexBuilder::Make(&settings_->descriptors)),
        bloom_filters_(
            parquet::BloomFilterBuilder::Make(&settings_->descriptors, settings_->properties.get())) {
    std::vector<int64_t> costs;
    for (size_t index = 0; index < leaves().size(); ++index) {
      const LeafWalker walker(sample, leaves()[index]);
      const std::optional<bool> chosen = settings_->columns[index].has_dictionary;
      with_dictionary_.push_back(
          chosen ? *chosen : leaves().size() <= kMostColumnsWithDictionaries && repeats(walker.values()));
      costs.push_back(arrow::util::TotalBufferSize(walker.values()) *
                      (with_dictionary_.back() ? 1 : kCostOfCompressing));
      order_.push_back(index);
    }
    std::ranges::stable_sort(order_, std::greater(), [&](size_t index) { return costs[index]; });
    output_.write(encryptor_ ? kEncryptedParquetMagic : "PAR1");
  }

  void write(const arrow::RecordBatch& batch, const ForEach& for_each_column) override {
    const int64_t row_bytes = std::max<int64_t>(1, bytes_of(batch) / std::max<int64_t>(1, batch.num_rows()));
    for (int64_t offset = 0; offset < batch.num_rows();) {
      if (chunks_.empty()) start_row_group();
      const int64_t room = std::max<int64_t>(100, (settings_->row_group_bytes - group_bytes()) / row_bytes);
      const auto rows = batch.Slice(offset, std::min(room, settings_->row_group_rows - group_rows_));
      offset += rows->num_rows();
      group_rows_ += rows->num_rows();
      group_input_bytes_ += rows->num_rows() * row_bytes;
      const bool has_all_rows = group_rows_ >= settings_->row_group_rows;
      for_each_column(order_.size(), [&](size_t turn) {
        ChunkEncoder& chunk = *chunks_[order_[turn]];
        chunk.add(*rows);
        if (has_all_rows) chunk.end_page();
      });
      if (has_all_rows || group_bytes() >= settings_->row_group_bytes) flush();
    }
  }

  int64_t pending_bytes() const override {
    return total(&ChunkEncoder::compressed_bytes) +
           static_cast<int64_t>(static_cast<double>(total(&ChunkEncoder::raw_bytes)) * compression_ratio());
  }

  int64_t buffered_bytes() const override {
    return total(&ChunkEncoder::compressed_bytes) + total(&ChunkEncoder::raw_bytes);
  }

  void flush() override {
    if (chunks_.empty()) return;
    parquet::RowGroupMetaDataBuilder& row_group = *footer_->AppendRowGroup();
    page_index_->AppendRowGroup();
    result_.split_offsets.push_back(output_.size());
    int64_t uncompressed_bytes = 0;
    for (size_t index = 0; index < chunks_.size(); ++index) {
      const std::unique_ptr<ChunkEncoder> chunk = std::move(chunks_[index]);
      const int64_t start = output_.size();
      uncompressed_bytes += chunk->write(sink_, *row_group.NextColumnChunk(), *page_index_, encryptor_.get());
      EncodedColumn& column = result_.columns[leaves()[index].field_id];
      column.size += output_.size() - start;
      if (!leaves()[index].is_shredded) column.extremes.add(chunk->extremes());
      if (chunk->outgrew_dictionary()) {
        with_dictionary_[index] = settings_->columns[index].has_dictionary.value_or(false);
      }
    }
    chunks_.clear();
    row_group.set_num_rows(std::exchange(group_rows_, 0));
    row_group.Finish(uncompressed_bytes, encryptor_ ? encryptor_->end_row_group() : int16_t{-1});
    closed_input_bytes_ += std::exchange(group_input_bytes_, 0);
  }

  EncodedFile finish() override {
    flush();
    output_.finish([&] {
      if (encryptor_) return encryptor_->write_end(*sink_, *bloom_filters_, *page_index_, *footer_);
      footer_->SetIndexLocations(parquet::IndexKind::kBloomFilter, bloom_filters_->WriteTo(sink_.get()));
      page_index_->Finish();
      const auto written = page_index_->WriteTo(sink_.get());
      footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, written.column_index_locations);
      footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, written.offset_index_locations);
      parquet::WriteFileMetaData(*footer_->Finish(settings_->metadata), sink_.get());
    });
    return std::move(result_);
  }

  bool finds_extremes() const override { return true; }

 private:
  const std::vector<ParquetLeaf>& leaves() const { return settings_->schema.leaves; }

  void start_row_group() {
    bloom_filters_->AppendRowGroup();
    for (int index = 0; index < std::ssize(leaves()); ++index) {
      chunks_.push_back(std::make_unique<ChunkEncoder>(*settings_, index, with_dictionary_[index],
                                                       bloom_filters_->CreateBloomFilter(index)));
    }
  }

  int64_t group_bytes() const { return settings_->count_uncompressed ? group_input_bytes_ : pending_bytes(); }

  int64_t total(int64_t (ChunkEncoder::*bytes)() const) const {
    int64_t sum = 0;
    for (const auto& chunk : chunks_) sum += std::invoke(bytes, *chunk);
    return sum;
  }

  double compression_ratio() const {
    if (closed_input_bytes_ == 0) return 1;
    return std::min(1.0, static_cast<double>(output_.size()) / static_cast<double>(closed_input_bytes_));
  }

  std::shared_ptr<const ParquetSettings> settings_;
  ChecksummedOutput output_;
  std::shared_ptr<ArrowOutput> sink_ = std::make_shared<ArrowOutput>(output_);
  std::unique_ptr<ParquetEncryptor> encryptor_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::unique_ptr<parquet::PageIndexBuilder> page_index_;
  std::unique_ptr<parquet::BloomFilterBuilder> bloom_filters_;
  std::vector<bool> with_dictionary_;
  /// The costliest columns first, so that no thread is left alone with one at the end.
  std::vector<size_t> order_;
  /// Of the open row group.
  std::vector<std::unique_ptr<ChunkEncoder>> chunks_;
  int64_t group_rows_ = 0;
  int64_t group_input_bytes_ = 0;
  int64_t closed_input_bytes_ = 0;
  EncodedFile result_;
};

}  // namespace

EncoderFactory parquet_encoders(const Schema& schema, const FormatProperties& properties) {
  auto settings = std::make_shared<const ParquetSettings>(schema, properties);
  if (const std::optional<Shredding> shredding = shredding_of(schema, properties)) {
    return [&schema, shredding = *shredding, all = properties.all()](CountingOutput& output,
                                                                     const arrow::RecordBatch&) {
      return shredding_encoder(
          schema, shredding, [&](const VariantLayouts& layouts, const arrow::RecordBatch& sample) {
            return std::make_unique<ParquetEncoder>(
                std::make_shared<const ParquetSettings>(schema, FormatProperties(all, false), layouts),
                output, sample);
          });
    };
  }
  return [settings = std::move(settings)](CountingOutput& output, const arrow::RecordBatch& sample) {
    return std::make_unique<ParquetEncoder>(settings, output, sample);
  };
}

}  // namespace bergy::data
