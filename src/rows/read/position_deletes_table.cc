// The metadata table with a row for each position in a delete file or deletion vector.
#include <arrow/api.h>

#include <utility>

#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"
#include "data/read/deletes/deletes.h"
#include "data/read/task_reader.h"
#include "rows/read/metadata_rows.h"
#include "rows/read/read_ahead.h"
#include "table/scan/manifests.h"

namespace bergy::rows::metadata {
namespace {

namespace ids = field_ids;
using Reader = std::shared_ptr<arrow::RecordBatchReader>;
using Context = std::shared_ptr<const ScanContext>;

constexpr int64_t kDeletesPerBatch = 8192;

/// What a position delete file holds. Its `row` may have any of the table's columns.
Schema stored_schema(const TableMetadata& metadata) {
  std::vector<Field> columns = metadata.schema().fields;
  for (Field& column : columns) column.required = false;
  return {{{ids::kDeleteFilePath, "file_path", types::string(), true},
           {ids::kDeletePos, "pos", types::int64(), true},
           {ids::kDeleteRow, "row", types::struct_of(std::move(columns))}}};
}

/// The columns that say where a delete is stored.
Schema source_schema(const TableMetadata& metadata) {
  std::vector<Field> fields;
  std::vector<Field> partition_fields = metadata.unified_partition_fields();
  if (!partition_fields.empty())
    fields.push_back(required("partition", types::struct_of(std::move(partition_fields))));
  fields.insert(fields.end(),
                {required("spec_id", types::int32()), required("delete_file_path", types::string())});
  if (metadata.format_version >= 3) {
    fields.insert(fields.end(), {optional("content_offset", types::int64()),
                                 optional("content_size_in_bytes", types::int64())});
  }
  int32_t last_id = metadata.last_column_id;
  return assign_fresh_ids({std::move(fields)}, last_id);
}

Row source_row(const TableMetadata& metadata, const Schema& source, const DataFile& file) {
  Row row{file.spec_id, file.path, or_null(file.content_offset), or_null(file.content_size_in_bytes)};
  const std::vector<Field> partition_fields = metadata.unified_partition_fields();
  if (!partition_fields.empty())
    row.insert(row.begin(),
               struct_of(source.fields[0].type, data::partition_values(metadata, file, partition_fields)));
  return row;
}

Reader read_vector(const Context& context, const DataFile& file, const Schema& stored) {
  const ScanTask task{{.path = file.referenced_data_file}, {std::make_shared<const DataFile>(file)}};
  const auto positions = data::position_deletes(*context, task);
  const auto schema = data::to_arrow_schema(stored);
  return data::make_batch_reader(
      schema, [=, next = positions->begin(), owner = positions]() mutable -> data::BatchPtr {
        arrow::Int64Builder builder;
        for (; next != owner->end() && builder.length() < kDeletesPerBatch; ++next)
          data::check(builder.Append(static_cast<int64_t>(*next)));
        const int64_t length = builder.length();
        if (length == 0) return nullptr;
        return arrow::RecordBatch::Make(
            schema, length,
            {data::constant_array(file.referenced_data_file, types::string(), length),
             data::unwrap(builder.Finish()), data::constant_array({}, stored.fields.back().type, length)});
      });
}

std::vector<DataFile> position_delete_files(const Subject& subject) {
  std::vector<DataFile> files;
  for (const ManifestFile& manifest : manifests_of(subject, ManifestContent::kDeletes)) {
    for_each_entry(subject.table, manifest, {.stats_of = std::vector<int32_t>()},
                   [&](const ManifestEntry& entry) {
                     if (entry.is_live() && entry.file.content == FileContent::kPositionDeletes)
                       files.push_back(entry.file);
                   });
  }
  return files;
}

}  // namespace

RowStream position_deletes(const Subject& subject) {
  const Schema stored = stored_schema(*subject.table.metadata);
  const Schema source = source_schema(*subject.table.metadata);
  Schema schema = stored;
  schema.fields.insert(schema.fields.end(), source.fields.begin(), source.fields.end());
  const auto arrow_schema = data::to_arrow_schema(schema);
  return {schema, read_lazily(arrow_schema, [=] {
            const std::vector<DataFile> files = position_delete_files(subject);
            const auto context = std::make_shared<const ScanContext>(subject.table);
            return read_in_order(arrow_schema, files.size(), [=](size_t index) {
              const DataFile& file = files[index];
              Reader deletes = file.is_deletion_vector() ? read_vector(context, file, stored)
                                                         : data::read_task(context, {file}, {stored});
              return with_constants(std::move(deletes), source.fields,
                                    source_row(*subject.table.metadata, source, file));
            });
          })};
}

}  // namespace bergy::rows::metadata
