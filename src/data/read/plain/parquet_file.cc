// Reads Parquet files a row group at a time, with the Arrow types that their writers gave them.
#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <numeric>

#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/read/parquet/int96.h"
#include "data/read/parquet/row_group_columns.h"
#include "data/read/plain/formats.h"

namespace bergy::data {
namespace {

constexpr int64_t kBatchRows = int64_t{64} * 1024;
constexpr int64_t kColumnBufferBytes = int64_t{256} * 1024;

std::unique_ptr<parquet::arrow::FileReader> open_arrow_reader(
    const std::shared_ptr<arrow::io::RandomAccessFile>& bytes,
    const std::shared_ptr<parquet::FileMetaData>& metadata,
    arrow::TimeUnit::type int96_unit = arrow::TimeUnit::MICRO) {
  // Pages are read as they are needed, so that memory does not follow the size of a row group.
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kColumnBufferBytes);
  properties.set_page_checksum_verification(true);

  parquet::ArrowReaderProperties arrow_properties;
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_arrow_extensions_enabled(true);
  arrow_properties.set_coerce_int96_timestamp_unit(int96_unit);

  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(bytes, properties, metadata));
  return unwrap(builder.properties(arrow_properties)->Build());
}

arrow::TimeUnit::type unit_for_int96(parquet::RowGroupReader& group) {
  Int96Needs needs;
  for (int leaf = 0; leaf < group.metadata()->num_columns(); ++leaf) needs.add(group, leaf);
  if (needs.has_nanoseconds && needs.has_far_years)
    throw UnsupportedError("its INT96 timestamps have both nanoseconds and years outside 1677 to 2262");
  return needs.has_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

struct RowGroupReader {
  std::unique_ptr<parquet::arrow::FileReader> file;
  RowGroupColumns decoder;
  int64_t rows_left;

  BatchPtr next() {
    if (rows_left == 0) return nullptr;
    std::vector<ArrayPtr> columns = decoder.next(rows_left);
    if (columns.size() != file->manifest().schema_fields.size())
      throw CorruptFileError("one of its columns is a group without fields");
    arrow::FieldVector fields;
    for (const ArrayPtr& column : columns)
      fields.push_back(file->manifest().schema_fields.at(fields.size()).field->WithType(column->type()));
    const int64_t rows = columns.empty() ? rows_left : columns.front()->length();
    rows_left -= rows;
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
  }
};

class ParquetFile final : public PlainFile {
 public:
  explicit ParquetFile(std::shared_ptr<InputFile> file) : bytes_(as_arrow_file(std::move(file))) {
    const auto reader = open_arrow_reader(bytes_, nullptr);
    metadata_ = reader->parquet_reader()->metadata();
    check(reader->GetSchema(&schema_));
  }

  std::vector<std::string> column_names() const override { return schema_->field_names(); }
  int parts() const override { return metadata_->num_row_groups(); }

  std::vector<Field> fields(const std::vector<bool>& skipped) const override {
    return from_arrow_schema(arrow::Schema(unless_skipped(schema_->fields(), skipped))).fields;
  }

  Part read(int part, const WantsNanoseconds& /*wants_nanoseconds*/) const override {
    auto file = open_arrow_reader(bytes_, metadata_);
    const arrow::TimeUnit::type unit = unit_for_int96(*file->parquet_reader()->RowGroup(part));
    if (unit != arrow::TimeUnit::MICRO) file = open_arrow_reader(bytes_, metadata_, unit);
    std::vector<int> leaves(metadata_->num_columns());
    std::iota(leaves.begin(), leaves.end(), 0);
    RowGroupColumns decoder(*file, part, leaves, kBatchRows, /*uses_threads=*/false);
    const auto reader = std::make_shared<RowGroupReader>(std::move(file), std::move(decoder),
                                                         metadata_->RowGroup(part)->num_rows());
    Part rows{.next = [reader] { return reader->next(); }};
    for (int i = 0; i < part; ++i) rows.first_row += metadata_->RowGroup(i)->num_rows();
    return rows;
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<PlainFile> open_plain_parquet(std::shared_ptr<InputFile> file) {
  return std::make_unique<ParquetFile>(std::move(file));
}

}  // namespace bergy::data
