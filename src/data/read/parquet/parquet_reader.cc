// Decodes the selected columns and row groups of a Parquet file into Arrow arrays.
#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/engine/parquet_files.h"
#include "bergy/error.h"
#include "data/read/columns/column_selection.h"
#include "data/read/file_reader.h"
#include "data/read/old_writers.h"
#include "data/read/parquet/int96.h"
#include "data/read/parquet/parquet_layout.h"
#include "data/read/parquet/parquet_pruning.h"
#include "data/read/parquet/row_group_columns.h"
#include "data/stored_checksums.h"

namespace bergy {
namespace data {
namespace {

constexpr int64_t kReadBufferBytes = 1 << 20;
/// A larger row group is more than a scan reads ahead, so its columns are decoded side by side instead.
constexpr int64_t kLargeRowGroupBytes = 64 << 20;
/// The same for a file's only row group, which may well be all that the scan has.
constexpr int64_t kLargeLoneRowGroupBytes = 8 << 20;

FileColumn describe(const parquet::arrow::SchemaField& stored, const parquet::SchemaDescriptor& schema) {
  FileColumn column{
      .name = stored.field->name(), .stored_id = field_id_of(*stored.field), .index = stored.column_index};
  if (stored.is_leaf()) {
    column.stored_type = stored.field->type();
    column.has_wide_timestamps = schema.Column(column.index)->physical_type() == parquet::Type::INT96;
    return column;
  }
  const arrow::Type::type type = stored.field->type()->id();
  column.kind = type == arrow::Type::STRUCT ? FileColumn::Kind::kStruct : FileColumn::Kind::kList;
  if (type == arrow::Type::MAP) column.kind = FileColumn::Kind::kMap;
  for (const auto& child : type == arrow::Type::MAP ? stored.children.at(0).children : stored.children) {
    column.children.push_back(describe(child, schema));
  }
  return column;
}

void collect_selected_leaves(const FileColumn& column, std::vector<const FileColumn*>& leaves) {
  for (const FileColumn& child : column.children) {
    if (child.selected && child.kind == FileColumn::Kind::kPrimitive) leaves.push_back(&child);
    if (child.selected) collect_selected_leaves(child, leaves);
  }
}

/// Spark and Hive mean an instant by INT96.
Type with_int96_as_instants(const Type& type, const FileColumn& column) {
  if (column.has_wide_timestamps) return types::timestamptz();
  if (!type.is_nested()) return type;
  std::vector<Field> fields = type.fields();
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i].type = with_int96_as_instants(fields[i].type, column.children.at(i));
  return type.with_fields(std::move(fields));
}

/// Whether all below `group` is as Iceberg's own writers write it.
bool is_plain_group(const parquet::schema::GroupNode& group) {
  const auto& annotation = *group.logical_type();
  if (annotation.is_variant()) return true;
  const bool holds_items = annotation.is_list() || annotation.is_map();
  bool is_plain = true;
  for (int index = 0; index < group.field_count(); ++index) {
    const parquet::schema::Node& node = *group.field(index);
    is_plain &= node.is_repeated() == holds_items && (holds_items || node.field_id() >= 0);
    if (node.is_primitive()) {
      is_plain &= !holds_items && static_cast<const parquet::schema::PrimitiveNode&>(node).physical_type() !=
                                      parquet::Type::INT96;
      continue;
    }
    const auto& inner = static_cast<const parquet::schema::GroupNode&>(node);
    if (annotation.is_list())
      is_plain &= inner.field_count() == 1 && inner.name() != "array" && !inner.name().ends_with("_tuple");
    is_plain &= is_plain_group(inner);
  }
  return is_plain;
}

ByteRange bytes_of(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return {dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset(),
          chunk.total_compressed_size()};
}

class ParquetReader : public FileReader {
 public:
  explicit ParquetReader(std::shared_ptr<InputFile> file)
      : input_(verified_if_possible(std::move(file), FileFormat::kParquet)), file_(as_arrow_file(input_)) {
    open(arrow::TimeUnit::MICRO);
    for (const auto& field : reader_->manifest().schema_fields)
      root().children.push_back(describe(field, *metadata_->schema()));
  }

  std::optional<int64_t> row_count() const override {
    int64_t rows = 0;
    for (int index = 0; index < metadata_->num_row_groups(); ++index)
      rows += metadata_->RowGroup(index)->num_rows();
    return rows;
  }

  void start(const RowSelection& rows) override {
    std::vector<const FileColumn*> leaves;
    collect_selected_leaves(root(), leaves);
    for (const FileColumn* leaf : leaves) leaves_.push_back(leaf->index);
    std::erase_if(leaves, [](const FileColumn* leaf) { return !leaf->has_wide_timestamps; });
    // Arrow has one unit for all of a file's INT96 columns.
    if (std::ranges::any_of(leaves, &FileColumn::wants_nanoseconds)) {
      open(arrow::TimeUnit::NANO);
      int96_in_nanoseconds_ = leaves;
    }
    row_groups_ = judge_row_groups(*reader_, root(), rows.filter, rows.range);
    for (RowGroup& group : row_groups_) group.may_match &= rows.wants_any(group.first_row, group.row_count);
  }

  std::optional<FileBatch> next() override {
    if (position_ == group_end_ && !start_row_group()) return std::nullopt;
    FileBatch result{position_, std::min(group_end_ - position_, kMaxBatchRows)};
    if (columns_) {
      result.columns = columns_->next(group_end_ - position_);
      result.length = result.columns.front()->length();
    }
    position_ += result.length;
    return result;
  }

  std::optional<std::vector<Field>> stored_fields() override {
    std::vector<Field> fields;
    for (const auto& stored : reader_->manifest().schema_fields) {
      Field& field = fields.emplace_back(from_arrow_field(*stored.field));
      field.type = with_int96_as_instants(field.type, root().children.at(fields.size() - 1));
    }
    return fields;
  }

  void summarise(const Schema& schema, DataFile& file) override {
    file.record_count = *row_count();
    for (const RowGroup& group : judge_row_groups(*reader_, root(), {}, {}))
      file.split_offsets.push_back(group.offset);
    file.stats = footer_stats(*reader_, root(), schema);
  }

  std::optional<int64_t> gregorian_from(const FileColumn& column) const override {
    const auto& pairs = metadata_->key_value_metadata();
    if (!pairs || !arrow::is_temporal(column.stored_type->id())) return std::nullopt;
    const auto calendar = HybridCalendar::of_file([&](const std::string& key) {
      return pairs->Contains(key) ? std::optional(unwrap(pairs->Get(key))) : std::nullopt;
    });
    if (column.has_wide_timestamps) return calendar.int96_from;
    if (column.stored_type->id() == arrow::Type::DATE32) return calendar.dates_from;
    // Timestamps without a zone came to Spark after the old calendar had gone.
    const auto* timestamp = dynamic_cast<const parquet::TimestampLogicalType*>(
        metadata_->schema()->Column(column.index)->logical_type().get());
    return timestamp != nullptr && timestamp->is_adjusted_to_utc() ? calendar.instants_from : std::nullopt;
  }

  bool has_cut_nanoseconds(const FileColumn& column) const override {
    if (column.wants_nanoseconds) return false;
    Int96Needs needs;
    for (int index = 0; index < metadata_->num_row_groups() && !needs.has_nanoseconds; ++index)
      needs.add(*reader_->parquet_reader()->RowGroup(index), column.index);
    return needs.has_nanoseconds;
  }

  ParquetLayout layout(const Filter& filter) {
    ParquetLayout layout{judge_row_groups(*reader_, root(), filter, {})};
    layout.is_plain = is_plain_group(*metadata_->schema()->group_node());
    layout.input = input_;
    layout.is_verified = std::dynamic_pointer_cast<VerifiedInput>(input_) != nullptr;
    for (int index = 0; index < metadata_->num_row_groups(); ++index) {
      if (layout.row_groups[index].may_match)
        describe_chunks(*metadata_->RowGroup(index), layout.row_groups[index], layout);
    }
    return layout;
  }

 private:
  void describe_chunks(const parquet::RowGroupMetaData& stored, RowGroup& group,
                       ParquetLayout& layout) const {
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    for (int leaf = 0; leaf < stored.num_columns(); ++leaf) {
      const auto chunk = stored.ColumnChunk(leaf);
      layout.is_plain &= chunk->compression() != parquet::Compression::LZ4_HADOOP;
      if (!input_->is_remote()) continue;
      const ByteRange range = bytes_of(*chunk);
      if (leaf > 0 && schema.GetColumnRoot(leaf) == schema.GetColumnRoot(leaf - 1)) {
        group.columns.back().size = range.end() - group.columns.back().offset;
      } else {
        group.columns.push_back(range);
      }
    }
  }

  Prefetched prefetch(int index) const {
    if (!input_->is_remote() || index == std::ssize(row_groups_)) return nullptr;
    const auto row_group = metadata_->RowGroup(index);
    std::vector<ByteRange> ranges;
    for (const int leaf : leaves_) ranges.push_back(bytes_of(*row_group->ColumnChunk(leaf)));
    return input_->prefetch(ranges);
  }

  void skip_unwanted_groups() {
    while (next_group_ < std::ssize(row_groups_) && !row_groups_[next_group_].may_match) ++next_group_;
  }

  void open(arrow::TimeUnit::type int96_unit) {
    parquet::ReaderProperties file_properties;
    file_properties.enable_buffered_stream();
    file_properties.set_buffer_size(kReadBufferBytes);
    file_properties.set_page_checksum_verification(!std::dynamic_pointer_cast<VerifiedInput>(input_));
    parquet::ArrowReaderProperties properties(false);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(false);
    properties.set_coerce_int96_timestamp_unit(int96_unit);

    parquet::arrow::FileReaderBuilder builder;
    check_decoded(builder.Open(file_, file_properties, metadata_));
    metadata_ = builder.raw_reader()->metadata();
    ignore_stored_arrow_schema();
    reader_ = decoded(builder.properties(properties)->Build());
  }

  /// Arrow would restore the writer's dictionaries, views and extension types, and has no setting not to.
  void ignore_stored_arrow_schema() {
    const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata_->key_value_metadata());
    if (pairs && pairs->Contains("ARROW:schema")) check(pairs->Delete("ARROW:schema"));
  }

  void check_int96_fits(int index) const {
    for (const FileColumn* leaf : int96_in_nanoseconds_) {
      Int96Needs needs;
      needs.add(*reader_->parquet_reader()->RowGroup(index), leaf->index);
      if (needs.has_far_years) {
        throw UnsupportedError(formatted(
            "its INT96 column {} has years outside 1677 to 2262, which cannot be read with nanoseconds",
            leaf->name));
      }
    }
  }

  bool start_row_group() {
    columns_.reset();
    skip_unwanted_groups();
    if (next_group_ == std::ssize(row_groups_)) return false;
    const int index = next_group_++;
    group_bytes_ = next_group_bytes_ ? std::move(next_group_bytes_) : prefetch(index);
    skip_unwanted_groups();
    next_group_bytes_ = prefetch(next_group_);
    position_ = row_groups_[index].first_row;
    group_end_ = position_ + row_groups_[index].row_count;
    if (leaves_.empty()) return true;
    check_int96_fits(index);
    const auto row_group = metadata_->RowGroup(index);
    int64_t bytes = 0;
    for (const int leaf : leaves_) bytes += row_group->ColumnChunk(leaf)->total_uncompressed_size();
    const bool is_large = bytes > (row_groups_.size() == 1 ? kLargeLoneRowGroupBytes : kLargeRowGroupBytes);
    columns_.emplace(*reader_, index, leaves_, batch_rows_for(row_group->num_rows(), bytes), is_large);
    return true;
  }

  std::shared_ptr<InputFile> input_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  Prefetched group_bytes_;
  Prefetched next_group_bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> leaves_;
  std::vector<const FileColumn*> int96_in_nanoseconds_;
  std::vector<RowGroup> row_groups_;
  int next_group_ = 0;
  std::optional<RowGroupColumns> columns_;
  int64_t position_ = 0;
  int64_t group_end_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> open_parquet(std::shared_ptr<InputFile> file) {
  return std::make_unique<ParquetReader>(std::move(file));
}

}  // namespace data

ParquetLayout read_parquet_layout(const ScanContext& context, const DataFile& file, const Filter& filter,
                                  const std::vector<Field>& columns) {
  try {
    const TableMetadata& metadata = *context.table().metadata;
    data::ParquetReader reader(data::open_input(context, file));
    data::check_row_count(file, reader.row_count());
    const std::vector<Field> fields = data::with_filter_fields({}, filter, metadata);
    data::select_columns(reader.root(), fields, data::constants_of(metadata, file, fields), context,
                         file.format);
    ParquetLayout layout = reader.layout(filter);
    const data::Constants constants = data::constants_of(metadata, file, columns);
    for (const Field& column : columns)
      layout.sources.push_back(layout.is_plain ? data::source_of(column, reader.root(), constants)
                                               : ColumnSource());
    return layout;
  } catch (...) {
    data::rethrow_for_file(file);
  }
}

}  // namespace bergy
