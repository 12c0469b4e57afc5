#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <format>
#include <utility>

#include "bergy/error.h"
#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/read/column_selection.h"
#include "data/read/file_reader.h"
#include "data/read/parquet_layout.h"
#include "data/read/parquet_pruning.h"
#include "data/read/parquet_strings.h"
#include "table/parallel.h"

namespace bergy::data {
namespace {

constexpr int64_t kReadBufferBytes = 1 << 20;
/// A larger row group is more than a scan reads ahead, so its columns are decoded side by side instead.
constexpr int64_t kLargeRowGroupBytes = 64 << 20;
/// The same for a file's only row group, which may well be all that the scan has.
constexpr int64_t kLargeLoneRowGroupBytes = 8 << 20;

/// Arrow calls bytes that it cannot decode an I/O error. True failures of storage carry their own type.
void check_decoded(const arrow::Status& status) {
  if (status.IsIOError() && !carries_exception(status)) throw CorruptFileError(status.message());
  check(status);
}

template <typename T>
T decoded(arrow::Result<T> result) {
  check_decoded(result.status());
  return std::move(result).ValueUnsafe();
}

FileColumn describe(const parquet::arrow::SchemaField& stored) {
  FileColumn column{
      .name = stored.field->name(), .stored_id = field_id_of(*stored.field), .index = stored.column_index};
  if (stored.is_leaf()) return column;
  const arrow::Type::type type = stored.field->type()->id();
  column.kind = type == arrow::Type::STRUCT ? FileColumn::Kind::kStruct : FileColumn::Kind::kList;
  if (type == arrow::Type::MAP) column.kind = FileColumn::Kind::kMap;
  for (const auto& child : type == arrow::Type::MAP ? stored.children.at(0).children : stored.children) {
    column.children.push_back(describe(child));
  }
  return column;
}

void collect_selected_leaves(const FileColumn& column, std::vector<const FileColumn*>& leaves) {
  for (const FileColumn& child : column.children) {
    if (child.selected && child.kind == FileColumn::Kind::kPrimitive) leaves.push_back(&child);
    if (child.selected) collect_selected_leaves(child, leaves);
  }
}

/// Adds the ids below `group`, and returns whether all below it is as Iceberg's own writers write it.
bool survey(const parquet::schema::GroupNode& group, std::vector<int32_t>& field_ids) {
  const auto& annotation = *group.logical_type();
  if (annotation.is_variant()) return true;
  const bool holds_items = annotation.is_list() || annotation.is_map();
  bool is_plain = true;
  for (int index = 0; index < group.field_count(); ++index) {
    const parquet::schema::Node& node = *group.field(index);
    if (node.field_id() >= 0) field_ids.push_back(node.field_id());
    is_plain &= node.is_repeated() == holds_items && (holds_items || node.field_id() >= 0);
    if (node.is_primitive()) {
      is_plain &= !holds_items && static_cast<const parquet::schema::PrimitiveNode&>(node).physical_type() !=
                                      parquet::Type::INT96;
      continue;
    }
    const auto& inner = static_cast<const parquet::schema::GroupNode&>(node);
    if (annotation.is_list())
      is_plain &= inner.field_count() == 1 && inner.name() != "array" && !inner.name().ends_with("_tuple");
    is_plain &= survey(inner, field_ids);
  }
  return is_plain;
}

storage::ByteRange bytes_of(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return {dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset(),
          chunk.total_compressed_size()};
}

/// Decodes the chosen leaves of one row group, batch by batch.
class RowGroupColumns {
 public:
  RowGroupColumns(parquet::arrow::FileReader& reader, int index, const std::vector<int>& leaves,
                  int64_t batch_rows, bool uses_threads)
      : index_(index), batch_rows_(batch_rows), uses_threads_(uses_threads) {
    const auto group = reader.parquet_reader()->RowGroup(index);
    const parquet::SchemaDescriptor& schema = *group->metadata()->schema();
    std::vector<int> other_leaves;
    const parquet::schema::Node* last_root = nullptr;
    for (const int leaf : leaves) {
      const parquet::schema::Node* root = schema.GetColumnRoot(leaf);
      if (std::exchange(last_root, root) != root) waiting_.emplace_back();
      const auto& type = reader.manifest().column_index_to_field.at(leaf)->field->type();
      if (root->is_primitive() && !root->is_repeated() && arrow::is_binary_like(type->id()) &&
          schema.Column(leaf)->physical_type() == parquet::Type::BYTE_ARRAY) {
        strings_.emplace_back(waiting_.size() - 1, ParquetStrings(group->Column(leaf), type));
        continue;
      }
      if (others_.empty() || others_.back() != waiting_.size() - 1) others_.push_back(waiting_.size() - 1);
      other_leaves.push_back(leaf);
    }
    if (other_leaves.empty()) return;
    reader.set_batch_size(batch_rows);
    reader.set_use_threads(uses_threads);
    batches_ = decoded(reader.GetRecordBatchReader({index}, other_leaves));
  }

  /// At least one row of each column, and no more than are left.
  std::vector<ArrayPtr> next(int64_t rows_left) {
    const auto fill = [&](size_t part) {
      if (part == strings_.size()) return fill_others();
      auto& [position, strings] = strings_[part];
      if (!waiting_[position]) waiting_[position] = strings.read(batch_rows_);
    };
    if (uses_threads_ && !strings_.empty()) {
      table::parallel_for(strings_.size() + 1, [&](size_t turn) { fill(strings_.size() - turn); });
    } else {
      for (size_t part = 0; part <= strings_.size(); ++part) fill(part);
    }
    int64_t rows = rows_left;
    for (const ArrayPtr& column : waiting_) {
      if (!column || column->length() == 0 || column->length() > rows_left)
        throw CorruptFileError(
            std::format("row group {} does not have the rows that its footer records", index_));
      rows = std::min(rows, column->length());
    }
    std::vector<ArrayPtr> columns;
    for (ArrayPtr& column : waiting_) {
      const bool is_whole = column->length() == rows;
      columns.push_back(is_whole ? column : column->Slice(0, rows));
      column = is_whole ? nullptr : column->Slice(rows);
    }
    return columns;
  }

 private:
  void fill_others() {
    if (others_.empty() || waiting_[others_.front()]) return;
    const BatchPtr batch = decoded(batches_->Next());
    if (!batch) return;
    check(batch->Validate());
    for (size_t i = 0; i < others_.size(); ++i) waiting_[others_[i]] = batch->columns().at(i);
  }

  int index_;
  int64_t batch_rows_;
  bool uses_threads_;
  /// By column, the rows that are decoded and not yet given. Long strings come in shorter batches.
  std::vector<ArrayPtr> waiting_;
  std::vector<std::pair<size_t, ParquetStrings>> strings_;
  std::vector<size_t> others_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

class ParquetReader : public FileReader {
 public:
  explicit ParquetReader(std::shared_ptr<storage::InputFile> file)
      : input_(std::move(file)), file_(as_arrow_file(input_)) {
    open(arrow::TimeUnit::MICRO);
    for (const auto& field : reader_->manifest().schema_fields) root().children.push_back(describe(field));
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
    const auto needs_nanoseconds = [&](const FileColumn* leaf) {
      return leaf->wants_nanoseconds &&
             metadata_->schema()->Column(leaf->index)->physical_type() == parquet::Type::INT96;
    };
    if (std::ranges::any_of(leaves, needs_nanoseconds)) open(arrow::TimeUnit::NANO);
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
      // Spark and Hive mean an instant by INT96.
      if (stored.is_leaf() &&
          metadata_->schema()->Column(stored.column_index)->physical_type() == parquet::Type::INT96)
        field.type = types::timestamptz();
    }
    return fields;
  }

  void summarise(const Schema& schema, DataFile& file) override {
    file.record_count = *row_count();
    for (const RowGroup& group : judge_row_groups(*reader_, root(), {}, {}))
      file.split_offsets.push_back(group.offset);
    file.stats = footer_stats(*reader_, root(), schema);
  }

  ParquetLayout layout(const format::Filter& filter) {
    ParquetLayout layout{judge_row_groups(*reader_, root(), filter, {})};
    layout.is_plain = survey(*metadata_->schema()->group_node(), layout.field_ids);
    std::ranges::sort(layout.field_ids);
    for (int index = 0; index < metadata_->num_row_groups(); ++index) {
      if (layout.row_groups[index].may_match)
        survey_chunks(*metadata_->RowGroup(index), layout.row_groups[index], layout);
    }
    return layout;
  }

 private:
  void survey_chunks(const parquet::RowGroupMetaData& stored, RowGroup& group, ParquetLayout& layout) const {
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    for (int leaf = 0; leaf < stored.num_columns(); ++leaf) {
      const auto chunk = stored.ColumnChunk(leaf);
      layout.is_plain &= chunk->compression() != parquet::Compression::LZ4_HADOOP;
      if (!input_->is_remote()) continue;
      const storage::ByteRange range = bytes_of(*chunk);
      if (leaf > 0 && schema.GetColumnRoot(leaf) == schema.GetColumnRoot(leaf - 1)) {
        group.columns.back().size = range.end() - group.columns.back().offset;
      } else {
        group.columns.push_back(range);
      }
    }
  }

  storage::Prefetched prefetch(int index) const {
    if (!input_->is_remote() || index == std::ssize(row_groups_)) return nullptr;
    const auto row_group = metadata_->RowGroup(index);
    std::vector<storage::ByteRange> ranges;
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
    file_properties.set_page_checksum_verification(true);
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
    const auto row_group = metadata_->RowGroup(index);
    int64_t bytes = 0;
    for (const int leaf : leaves_) bytes += row_group->ColumnChunk(leaf)->total_uncompressed_size();
    const bool is_large = bytes > (row_groups_.size() == 1 ? kLargeLoneRowGroupBytes : kLargeRowGroupBytes);
    columns_.emplace(*reader_, index, leaves_, batch_rows_for(row_group->num_rows(), bytes), is_large);
    return true;
  }

  std::shared_ptr<storage::InputFile> input_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  storage::Prefetched group_bytes_;
  storage::Prefetched next_group_bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> leaves_;
  std::vector<RowGroup> row_groups_;
  int next_group_ = 0;
  std::optional<RowGroupColumns> columns_;
  int64_t position_ = 0;
  int64_t group_end_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> open_parquet(std::shared_ptr<storage::InputFile> file) {
  return std::make_unique<ParquetReader>(std::move(file));
}

ParquetLayout read_parquet_layout(const ScanContext& context, const DataFile& file,
                                  const format::Filter& filter) {
  try {
    const format::TableMetadata& metadata = *context.table().metadata;
    ParquetReader reader(open_input(context, file));
    check_row_count(file, reader.row_count());
    const std::vector<Field> fields = with_filter_fields({}, filter, metadata);
    select_columns(reader.root(), fields, constants_of(metadata, file, fields), context, file.format);
    return reader.layout(filter);
  } catch (...) {
    rethrow_for_file(file);
  }
}

}  // namespace bergy::data
