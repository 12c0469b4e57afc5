#pragma once

// Files made by Arrow's own writer, and rows as text, for tests of reading.

#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <parquet/arrow/writer.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/data_file.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "format/puffin/deletion_vector.h"
#include "support/temp_dir.h"

namespace bergy::test {

using Lines = std::vector<std::string>;

/// `rows` is a JSON array of arrays, such as `[[1, "a"], [2, null]]`.
inline data::BatchPtr batch_from_json(const std::shared_ptr<arrow::Schema>& schema, const std::string& rows) {
  const auto structs = data::unwrap(arrow::json::ArrayFromJSONString(arrow::struct_(schema->fields()), rows));
  return data::unwrap(arrow::RecordBatch::FromStructArray(structs));
}

struct ParquetSettings {
  int64_t row_group_rows = 1000;
  std::shared_ptr<parquet::WriterProperties> file = parquet::default_writer_properties();
  std::shared_ptr<parquet::ArrowWriterProperties> arrow = parquet::default_arrow_writer_properties();
};

inline DataFile write_plain_parquet(const std::string& path, const data::BatchPtr& rows,
                                    const ParquetSettings& settings = {}) {
  const auto out = data::unwrap(arrow::io::FileOutputStream::Open(path));
  data::check(parquet::arrow::WriteTable(*data::unwrap(arrow::Table::FromRecordBatches({rows})),
                                         arrow::default_memory_pool(), out, settings.row_group_rows,
                                         settings.file, settings.arrow));
  data::check(out->Close());
  return {.path = path,
          .record_count = rows->num_rows(),
          .file_size_in_bytes = static_cast<int64_t>(std::filesystem::file_size(path))};
}

/// Makes data and delete files in a folder of its own.
class PlainFiles {
 public:
  std::string new_path(const std::string& suffix) { return folder_ / (std::to_string(++count_) + suffix); }

  DataFile parquet(const data::BatchPtr& rows, const ParquetSettings& settings = {}) {
    return write_plain_parquet(new_path(".parquet"), rows, settings);
  }
  DataFile parquet(const std::vector<Field>& fields, const std::string& rows,
                   const ParquetSettings& settings = {}) {
    return parquet(batch_from_json(data::to_arrow_schema({fields}), rows), settings);
  }

  DataFile equality_deletes(const std::vector<Field>& fields, std::vector<int32_t> keys,
                            const std::string& rows) {
    DataFile file = parquet(fields, rows);
    file.content = FileContent::kEqualityDeletes;
    file.equality_ids = std::move(keys);
    return file;
  }

  /// Each row is a path and a position.
  DataFile position_deletes(const std::vector<std::vector<Value>>& rows) {
    DataFile file = parquet(data::batch_of({{{field_ids::kDeleteFilePath, "file_path", types::string(), true},
                                             {field_ids::kDeletePos, "pos", types::int64(), true}}},
                                           rows));
    file.content = FileContent::kPositionDeletes;
    return file;
  }

  /// All in one Puffin file.
  std::vector<DataFile> vectors(const std::vector<std::pair<DataFile, PositionSet>>& deleted) {
    const std::string path = new_path(".puffin");
    DeletionVectorFile puffin;
    std::vector<DataFile> files;
    for (const auto& [file, positions] : deleted) {
      const auto range = puffin.add(file.path, positions);
      files.push_back({.content = FileContent::kPositionDeletes,
                       .format = FileFormat::kPuffin,
                       .path = path,
                       .spec_id = file.spec_id,
                       .partition = file.partition,
                       .record_count = static_cast<int64_t>(positions.cardinality()),
                       .referenced_data_file = file.path,
                       .content_offset = range.offset,
                       .content_size_in_bytes = range.size});
    }
    write_file(path, puffin.finish());
    return files;
  }

 private:
  TempDir folder_;
  int count_ = 0;
};

/// A struct is `{1,a}`, a list `[1,2]`, a map `[k:v]` and a variant `metadata/value` in hexadecimal.
inline std::string show(const Value& value, const Type& type) {
  if (value.is_null() || type.is_primitive()) return to_text(value, type);
  const Value::List& items = value.as_list();
  const std::vector<Field>& fields = type.fields();
  if (type.kind() == TypeKind::kVariant)
    return to_lower(to_hex(items[0].as_bytes()) + "/" + to_hex(items[1].as_bytes()));
  Lines parts;
  for (const Value& item : items) {
    if (type.kind() == TypeKind::kStruct) {
      parts.push_back(show(item.as_list()[1], fields[parts.size()].type));
    } else if (type.kind() == TypeKind::kList) {
      parts.push_back(show(item, fields[0].type));
    } else {
      parts.push_back(show(item.as_list()[0], fields[0].type) + ":" +
                      show(item.as_list()[1], fields[1].type));
    }
  }
  return type.kind() == TypeKind::kStruct ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

/// Each row as `1|a|null`, of the named fields or else all columns. Checks that the batches are canonical.
inline Lines lines_of(arrow::RecordBatchReader& reader, const Schema& schema, const Lines& names = {}) {
  std::vector<Field> shown = names.empty() ? schema.fields : std::vector<Field>();
  for (const std::string& name : names) shown.push_back(require_field(schema, name));
  Lines lines;
  while (const data::BatchPtr batch = data::next_batch(reader)) {
    data::check(batch->ValidateFull());
    if (!batch->schema()->Equals(*data::to_arrow_schema(schema)))
      throw std::runtime_error("not canonical: " + batch->schema()->ToString());
    std::vector<Lines> rows(batch->num_rows());
    for (const Field& field : shown) {
      const data::ArrayPtr column = data::column_of(*batch, schema, field.id);
      for (int64_t row = 0; row < batch->num_rows(); ++row)
        rows[row].push_back(show(data::value_at(*column, row, field.type), field.type));
    }
    for (const Lines& row : rows) lines.push_back(join(row, "|"));
  }
  return lines;
}

}  // namespace bergy::test
