// The metadata tables with a row for each manifest entry.
#include <algorithm>
#include <array>
#include <utility>

#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"
#include "rows/read/metadata_rows.h"
#include "rows/read/read_ahead.h"
#include "table/scan/manifests.h"

namespace bergy::rows::metadata {
namespace {

constexpr size_t kBatchRows = 1024;

Value count_or_null(int64_t count) { return count < 0 ? Value() : Value(count); }

Value bytes_or_null(std::optional<std::string_view> bytes) {
  return bytes ? Value(std::string(*bytes)) : Value();
}

template <typename Number>
Value list_or_null(const std::vector<Number>& numbers) {
  return numbers.empty() ? Value() : Value(Value::List(numbers.begin(), numbers.end()));
}

/// Appends the six maps from field id to a statistic.
void append_statistics(const FileStats& stats, Row& row) {
  std::array<Value::List, 6> maps;
  for (size_t index = 0; index < stats.size(); ++index) {
    const ColumnStats column = stats[index];
    std::array values{count_or_null(column.size_in_bytes), count_or_null(column.value_count),
                      count_or_null(column.null_count),    count_or_null(column.nan_count),
                      bytes_or_null(column.lower_bound),   bytes_or_null(column.upper_bound)};
    for (size_t map = 0; map < maps.size(); ++map) {
      if (!values[map].is_null()) maps[map].push_back(pair_of(column.field_id, std::move(values[map])));
    }
  }
  for (Value::List& map : maps) row.push_back(stats.size() == 0 ? Value() : Value(std::move(map)));
}

/// The columns of `files` or of `entries`, and how an entry fills them.
class EntryLayout {
 public:
  EntryLayout(std::shared_ptr<const TableMetadata> metadata, bool is_entries)
      : metadata_(std::move(metadata)),
        is_entries_(is_entries),
        partition_fields_(metadata_->unified_partition_fields()) {
    for_each_field(metadata_->schema().fields, [&](const Field& field) {
      if (field.type.is_primitive())
        measured_.push_back({field.id, full_name(metadata_->schema(), field.id), field.type});
    });
    std::ranges::sort(measured_, {}, &Field::name);
    std::vector<Field> fields = file_fields();
    if (is_entries) {
      fields = {required("status", types::int32()), optional("snapshot_id", types::int64()),
                optional("sequence_number", types::int64()), optional("file_sequence_number", types::int64()),
                required("data_file", types::struct_of(std::move(fields)))};
    }
    if (!measured_.empty()) fields.push_back(optional("readable_metrics", readable_metrics_type()));
    schema_ = schema_of(std::move(fields));
    if (is_entries) file_type_ = schema_.find("data_file")->type;
    if (!partition_fields_.empty())
      partition_type_ = schema_.find(is_entries ? "data_file.partition" : "partition")->type;
  }

  const Schema& schema() const { return schema_; }

  Row row(const ManifestEntry& entry) const {
    Row row = file_row(entry.file);
    if (is_entries_) {
      Value file = struct_of(file_type_, std::move(row));
      row = {static_cast<int>(entry.status), entry.snapshot_id, or_null(entry.file.data_sequence_number),
             or_null(entry.file.file_sequence_number)};
      row.push_back(std::move(file));
    }
    if (!measured_.empty()) row.push_back(readable_metrics(entry.file.stats));
    return row;
  }

 private:
  std::vector<Field> file_fields() const {
    const Type counts = types::map_of(types::int32(), types::int64(), true);
    const Type bounds = types::map_of(types::int32(), types::binary(), true);
    std::vector<Field> fields{optional("content", types::int32()), required("file_path", types::string()),
                              required("file_format", types::string()), optional("spec_id", types::int32())};
    if (!partition_fields_.empty())
      fields.push_back(required("partition", types::struct_of(partition_fields_)));
    fields.insert(fields.end(), {
                                    required("record_count", types::int64()),
                                    required("file_size_in_bytes", types::int64()),
                                    optional("column_sizes", counts),
                                    optional("value_counts", counts),
                                    optional("null_value_counts", counts),
                                    optional("nan_value_counts", counts),
                                    optional("lower_bounds", bounds),
                                    optional("upper_bounds", bounds),
                                    optional("key_metadata", types::binary()),
                                    optional("split_offsets", types::list_of(types::int64(), true)),
                                    optional("equality_ids", types::list_of(types::int32(), true)),
                                    optional("sort_order_id", types::int32()),
                                    optional("first_row_id", types::int64()),
                                    optional("referenced_data_file", types::string()),
                                    optional("content_offset", types::int64()),
                                    optional("content_size_in_bytes", types::int64()),
                                });
    return fields;
  }

  Row file_row(const DataFile& file) const {
    Row row{static_cast<int>(file.content), file.path, std::string(to_string(file.format)), file.spec_id};
    if (!partition_fields_.empty())
      row.push_back(struct_of(partition_type_, data::partition_values(*metadata_, file, partition_fields_)));
    row.insert(row.end(), {file.record_count, file.file_size_in_bytes});
    append_statistics(file.stats, row);
    row.insert(row.end(),
               {or_null(file.key_metadata), list_or_null(file.split_offsets), list_or_null(file.equality_ids),
                or_null(file.sort_order_id), or_null(file.first_row_id), or_null(file.referenced_data_file),
                or_null(file.content_offset), or_null(file.content_size_in_bytes)});
    return row;
  }

  Type readable_metrics_type() const {
    std::vector<Field> columns;
    for (const Field& field : measured_) {
      columns.push_back(optional(field.name, types::struct_of({
                                                 optional("column_size", types::int64()),
                                                 optional("value_count", types::int64()),
                                                 optional("null_value_count", types::int64()),
                                                 optional("nan_value_count", types::int64()),
                                                 optional("lower_bound", field.type),
                                                 optional("upper_bound", field.type),
                                             })));
    }
    return types::struct_of(std::move(columns));
  }

  Value readable_metrics(const FileStats& stats) const {
    const Type& type = schema_.fields.back().type;
    Row columns;
    for (const Field& field : measured_) {
      const ColumnStats column = stats.find(field.id).value_or(ColumnStats());
      columns.push_back(struct_of(
          type.fields()[columns.size()].type,
          {count_or_null(column.size_in_bytes), count_or_null(column.value_count),
           count_or_null(column.null_count), count_or_null(column.nan_count),
           readable_bound(column.lower_bound, field.type), readable_bound(column.upper_bound, field.type)}));
    }
    return struct_of(type, std::move(columns));
  }

  std::shared_ptr<const TableMetadata> metadata_;
  bool is_entries_;
  std::vector<Field> partition_fields_;
  /// The table's primitive fields at every depth, under their full names.
  std::vector<Field> measured_;
  Schema schema_;
  Type file_type_;
  Type partition_type_;
};

std::vector<data::BatchPtr> batches_of(const TableState& table, const ManifestFile& manifest,
                                       const EntryLayout& layout, bool with_deleted) {
  std::vector<data::BatchPtr> batches;
  std::vector<Row> rows;
  for_each_entry(table, manifest, {}, [&](const ManifestEntry& entry) {
    if (with_deleted || entry.is_live()) rows.push_back(layout.row(entry));
    if (rows.size() == kBatchRows)
      batches.push_back(data::batch_of(layout.schema(), std::exchange(rows, {})));
  });
  batches.push_back(data::batch_of(layout.schema(), rows));
  return batches;
}

RowStream read_entries(const Subject& subject, std::optional<ManifestContent> content, bool is_entries) {
  const auto layout = std::make_shared<const EntryLayout>(subject.table.metadata, is_entries);
  const auto schema = data::to_arrow_schema(layout->schema());
  return {layout->schema(), read_lazily(schema, [=] {
            const std::vector<ManifestFile> manifests = manifests_of(subject, content);
            return read_in_order(schema, manifests.size(), [=](size_t index) {
              return read_batches(schema, batches_of(subject.table, manifests[index], *layout, is_entries));
            });
          })};
}

}  // namespace

RowStream entries(const Subject& subject) { return read_entries(subject, std::nullopt, true); }

RowStream files(const Subject& subject) { return read_entries(subject, std::nullopt, false); }

RowStream data_files(const Subject& subject) { return read_entries(subject, ManifestContent::kData, false); }

RowStream delete_files(const Subject& subject) {
  return read_entries(subject, ManifestContent::kDeletes, false);
}

}  // namespace bergy::rows::metadata
