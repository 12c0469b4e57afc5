#pragma once

#include <arrow/record_batch.h>

#include <filesystem>
#include <ranges>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/warnings.h"
#include "ingest/input.h"
#include "ingest/names.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace bergy::ingest {

using testing::ElementsAre;
using testing::HasSubstr;

inline std::string show(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  if (!type.is_nested()) return to_text(value, type);
  std::vector<std::string> parts;
  for (size_t i = 0; i < value.as_list().size(); ++i) {
    const Value& item = value.as_list()[i];
    if (type.kind() == TypeKind::kList) {
      parts.push_back(show(item, type.fields()[0].type));
    } else if (type.kind() == TypeKind::kStruct) {
      parts.push_back(show(item.as_list()[1], type.fields()[i].type));
    } else {
      parts.push_back(show(item.as_list()[0], type.fields()[0].type) + "=" +
                      show(item.as_list()[1], type.fields()[1].type));
    }
  }
  return "[" + join(parts, " ") + "]";
}

class InputTest : public testing::Test {
 protected:
  InputTest() {
    set_warning_handler([this](const std::string& message) { warnings.push_back(message); });
  }
  ~InputTest() override { set_warning_handler(nullptr); }

  Input open(std::string_view text, Rejects* rejects = nullptr) const {
    std::filesystem::create_directories(std::filesystem::path(folder / name).parent_path());
    test::write_file(folder / name, text);
    return {find_files({folder / name}, local_file_io()), options, rejects};
  }

  /// Rows are ended by `;` and their values parted by `|`.
  std::string rows_of(Input& input, std::vector<Field> fields) {
    int32_t last_id = 0;
    const Schema schema = assign_fresh_ids({.fields = std::move(fields)}, last_id);
    std::string text;
    input.with_spelling(schema, [&] { text = text_of(*input.read_in_order(schema), schema); });
    notes = join(input.notes(), "\n");
    return text;
  }

  static std::string text_of(arrow::RecordBatchReader& reader, const Schema& schema) {
    std::string text;
    while (const data::BatchPtr batch = data::next_batch(reader)) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        for (int i = 0; i < batch->num_columns(); ++i) {
          const Type& type = schema.fields[static_cast<size_t>(i)].type;
          text += show(data::value_at(*batch->column(i), row, type), type) +
                  (i + 1 < batch->num_columns() ? "|" : ";");
        }
      }
    }
    return text;
  }

  /// The inferred columns, then the rows.
  std::string infer(std::string_view text, int format_version = 2) {
    Input input = open(text);
    const std::vector<Field> fields = input.find_fields({}, format_version, given_types);
    std::vector<std::string> columns;
    columns.reserve(fields.size());
    for (const Field& field : fields) columns.push_back(field.name + " " + field.type.to_string());
    return join(columns, "|") + ": " + rows_of(input, fields);
  }

  std::string read(std::string_view text, std::vector<Field> fields) {
    Input input = open(text);
    return rows_of(input, std::move(fields));
  }

  std::string read_as(const std::string& type, const std::string& value) {
    return read(formatted("x\n\"{}\"\n", value), {{.name = "x", .type = parse_type(type)}});
  }

  /// As into a table that exists, whose columns are such as `a long|b string`.
  std::string read_into(std::string_view columns, std::string_view text) {
    std::vector<Field> fields;
    for (const auto part : std::views::split(columns, '|')) {
      const std::string column(part.begin(), part.end());
      const size_t space = column.find(' ');
      fields.push_back({.name = column.substr(0, space), .type = parse_type(column.substr(space + 1))});
    }
    options.table_columns = names_of(fields);
    Input input = open(text);
    options.table_columns.clear();
    input.check_columns({.fields = fields});
    return rows_of(input, fields);
  }

  /// Both as a new table and into one that has these columns.
  void expect_table(std::string_view text, const std::string& columns, const std::string& rows) {
    SCOPED_TRACE(text.substr(0, 300));
    EXPECT_EQ(infer(text), columns + ": " + rows);
    EXPECT_EQ(read_into(columns, text), rows);
  }

  test::TempDir folder;
  std::string name = "in";
  ReadOptions options;
  std::vector<Field> given_types;
  std::vector<std::string> warnings;
  /// Of the last reading.
  std::string notes;
};

using Cases = std::vector<std::pair<std::string, std::string>>;

}  // namespace bergy::ingest
