#include "ingest/path_columns.h"

#include "base/errors.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/value_text.h"
#include "bergy/storage/hive_paths.h"
#include "ingest/names.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

std::vector<FolderValue> path_values(const std::string& path, const ReadOptions& options) {
  std::vector<FolderValue> values;
  if (!options.no_folder_columns) values = folder_values(split(parent_of(path), '/'));
  std::erase_if(values, [&](const FolderValue& folder) {
    return folder.key.empty() || find_name(options.ignore, folder.key);
  });
  if (!options.file_column.empty()) values.push_back({options.file_column, path});
  return values;
}

/// Where the column is not one of text.
bool spells_null(std::string_view text) { return text.empty() || is_usual_null(text); }

}  // namespace

std::vector<Field> path_fields(const std::vector<std::string>& paths, const ReadOptions& options) {
  std::vector<Field> fields;
  std::vector<std::set<std::string>> values;
  for (const std::string& path : paths) {
    for (const auto& [key, value] : path_values(path, options)) {
      const size_t index = find_field(fields, key).value_or(fields.size());
      if (index == fields.size()) fields.push_back({.name = key});
      values.resize(fields.size());
      if (value && !spells_null(*value) && key != options.file_column) values[index].insert(*value);
    }
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    const Type type = infer_partition_type(values[i]);
    fields[i].type = type == types::int32() ? types::int64() : type;
  }
  return fields;
}

Schema with_path_values(Schema schema, const SourceFile& file, const ReadOptions& options) {
  for (const auto& [key, value] : path_values(file.name(), options)) {
    const std::optional<size_t> index = find_field(schema.fields, key);
    if (!index && key == options.file_column)
      throw InvalidInputError(
          formatted("the table has no column {} for files' names; `options.merge_schema` adds it", key));
    if (!index) {
      file.notes().add(
          "this folder is left out, as the table has no such column; `options.merge_schema` adds it", key);
      continue;
    }
    Field& field = schema.fields[*index];
    field.id = 0;
    try {
      const bool is_null = !value || (field.type != types::string() && spells_null(*value));
      field.write_default = is_null ? Value() : parse_value(*value, field.type);
    } catch (const InvalidInputError&) {
      rethrow_with_context(formatted("{}, column {}, from its path", file.name(), key));
    }
  }
  return schema;
}

}  // namespace bergy::ingest
