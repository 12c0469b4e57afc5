// Reads Parquet files a row group at a time, with the Arrow types that their writers gave them.
#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <numeric>

#include "base/errors.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/read/parquet/int96.h"
#include "data/read/parquet/row_group_columns.h"
#include "data/stored_checksums.h"
#include "ingest/columnar/typed_file.h"

namespace bergy::ingest {
namespace {

constexpr int64_t kBatchRows = int64_t{64} * 1024;
constexpr int64_t kColumnBufferBytes = int64_t{256} * 1024;

std::unique_ptr<parquet::arrow::FileReader> open_reader(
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
  data::check(builder.Open(bytes, properties, metadata));
  return data::unwrap(builder.properties(arrow_properties)->Build());
}

arrow::TimeUnit::type unit_for_int96(parquet::RowGroupReader& group) {
  data::Int96Survey survey;
  for (int leaf = 0; leaf < group.metadata()->num_columns(); ++leaf) survey.add(group, leaf);
  if (survey.has_nanoseconds && survey.has_far_years)
    throw UnsupportedError("its INT96 timestamps have both nanoseconds and years outside 1677 to 2262");
  return survey.has_nanoseconds ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

struct RowGroupReader {
  std::unique_ptr<parquet::arrow::FileReader> file;
  data::RowGroupColumns decoder;
  int64_t rows_left;

  data::BatchPtr next() {
    if (rows_left == 0) return nullptr;
    std::vector<data::ArrayPtr> columns = decoder.next(rows_left);
    if (columns.size() != file->manifest().schema_fields.size())
      throw CorruptFileError("one of its columns is a group without fields");
    arrow::FieldVector fields;
    for (const data::ArrayPtr& column : columns)
      fields.push_back(file->manifest().schema_fields.at(fields.size()).field->WithType(column->type()));
    const int64_t rows = columns.empty() ? rows_left : columns.front()->length();
    rows_left -= rows;
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
  }
};

class ParquetFile final : public TypedFile {
 public:
  explicit ParquetFile(const SourceFile& source) : TypedFile(source, FileFormat::kParquet) {
    try {
      bytes_ = data::as_arrow_file(data::verified_if_possible(source.open(), format_));
      const auto reader = open_reader(bytes_, nullptr);
      metadata_ = reader->parquet_reader()->metadata();
      data::check(reader->GetSchema(&schema_));
    } catch (...) {
      rethrow_with_context(context());
    }
  }

  int parts() const override { return metadata_->num_row_groups(); }

 private:
  std::vector<Field> stored_fields(const Names& ignored) const override {
    const arrow::Schema kept(without_names(schema_->fields(), schema_->field_names(), ignored));
    return data::from_arrow_schema(kept).fields;
  }

  Part open_part(int part, const Schema& /*schema*/) const override {
    auto file = open_reader(bytes_, metadata_);
    const arrow::TimeUnit::type unit = unit_for_int96(*file->parquet_reader()->RowGroup(part));
    if (unit != arrow::TimeUnit::MICRO) file = open_reader(bytes_, metadata_, unit);
    std::vector<int> leaves(metadata_->num_columns());
    std::iota(leaves.begin(), leaves.end(), 0);
    data::RowGroupColumns decoder(*file, part, leaves, kBatchRows, /*uses_threads=*/false);
    const auto reader = std::make_shared<RowGroupReader>(std::move(file), std::move(decoder),
                                                         metadata_->RowGroup(part)->num_rows());
    Part rows{.next = [reader] { return reader->next(); }};
    for (int i = 0; i < part; ++i) rows.first_row += metadata_->RowGroup(i)->num_rows();
    return rows;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<TypedFile> open_parquet(const SourceFile& source) {
  return std::make_unique<ParquetFile>(source);
}

}  // namespace bergy::ingest
