#include "ingest/parquet_file.h"

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>

#include <format>

#include "bergy/error.h"
#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/write/conform.h"
#include "format/errors.h"

namespace bergy::ingest {
namespace {

constexpr int64_t kBatchRows = int64_t{64} * 1024;
constexpr int64_t kColumnBufferBytes = int64_t{256} * 1024;

std::unique_ptr<parquet::arrow::FileReader> open_reader(
    const std::shared_ptr<arrow::io::RandomAccessFile>& bytes,
    const std::shared_ptr<parquet::FileMetaData>& metadata) {
  // Pages are read as they are needed, so that memory does not follow the size of a row group.
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kColumnBufferBytes);
  properties.set_page_checksum_verification(true);

  parquet::ArrowReaderProperties arrow_properties;
  arrow_properties.set_batch_size(kBatchRows);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_arrow_extensions_enabled(true);
  // As nanoseconds, the years 1 and 9999 would wrap around.
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

  parquet::arrow::FileReaderBuilder builder;
  data::check(builder.Open(bytes, properties, metadata));
  return data::unwrap(builder.properties(arrow_properties)->Build());
}

bool conforms(const arrow::RecordBatch& batch, const Schema& schema) {
  try {
    data::conform(batch, schema);
    return true;
  } catch (const InvalidInputError&) {
    return false;
  }
}

/// Narrows a batch that does not conform down to its first such row, and throws for that.
[[noreturn]] void fail_at_first_bad_row(data::BatchPtr batch, const Schema& schema, const std::string& file,
                                        int64_t row) {
  if (!conforms(*batch->Slice(0, 0), schema)) format::rethrow_with_context(file);
  while (batch->num_rows() > 1) {
    const int64_t half = batch->num_rows() / 2;
    const bool starts_well = conforms(*batch->Slice(0, half), schema);
    batch = starts_well ? batch->Slice(half) : batch->Slice(0, half);
    row += starts_well ? half : 0;
  }
  try {
    data::conform(*batch, schema);
  } catch (const InvalidInputError&) {
    format::rethrow_with_context(std::format("{}, row {}", file, row + 1));
  }
  format::rethrow_with_context(file);
}

class RowGroupReader {
 public:
  RowGroupReader(std::unique_ptr<parquet::arrow::FileReader> file, int row_group, std::string name)
      : file_(std::move(file)), name_(std::move(name)) {
    const auto metadata = file_->parquet_reader()->metadata();
    for (int i = 0; i < row_group; ++i) next_row_ += metadata->RowGroup(i)->num_rows();
    end_row_ = next_row_ + metadata->RowGroup(row_group)->num_rows();
    batches_ = data::unwrap(file_->GetRecordBatchReader({row_group}));
  }

  data::BatchPtr next(const Schema& schema) {
    const data::BatchPtr batch = decode();
    if (!batch) return nullptr;
    try {
      data::BatchPtr conformed = data::conform(*batch, schema);
      next_row_ += batch->num_rows();
      return conformed;
    } catch (const InvalidInputError&) {
      fail_at_first_bad_row(batch, schema, name_, next_row_);
    }
  }

 private:
  data::BatchPtr decode() {
    try {
      data::BatchPtr batch = data::next_batch(*batches_);
      if (batch) data::check(batch->Validate());
      if (!batch && next_row_ != end_row_) throw CorruptFileError("a row group has fewer rows than it says");
      return batch;
    } catch (...) {
      format::rethrow_with_context(std::format("{} is damaged after row {}", name_, next_row_));
    }
  }

  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::string name_;
  int64_t next_row_ = 0;
  int64_t end_row_ = 0;
};

}  // namespace

ParquetFile::ParquetFile(const SourceFile& source) : source_(source), bytes_(source.open()) {
  try {
    const auto reader = open_reader(bytes_, nullptr);
    metadata_ = reader->parquet_reader()->metadata();
    data::check(reader->GetSchema(&schema_));
  } catch (...) {
    format::rethrow_with_context(std::format("cannot read {} as Parquet", source.name()));
  }
}

std::vector<Field> ParquetFile::fields() const {
  try {
    return data::from_arrow_schema(*schema_).fields;
  } catch (...) {
    format::rethrow_with_context(source_.name());
  }
}

int ParquetFile::row_groups() const { return metadata_->num_row_groups(); }

std::function<data::BatchPtr()> ParquetFile::read(int row_group, const Schema& schema) const {
  try {
    auto reader = std::make_shared<RowGroupReader>(open_reader(bytes_, metadata_), row_group, source_.name());
    return [reader = std::move(reader), &schema] { return reader->next(schema); };
  } catch (...) {
    format::rethrow_with_context(std::format("cannot read {} as Parquet", source_.name()));
  }
}

}  // namespace bergy::ingest
