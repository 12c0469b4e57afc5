// Reads ORC and Avro files with the readers that tables use.
#include <arrow/api.h>

#include "bergy/engine/schemas.h"
#include "data/read/columns/projection.h"
#include "data/read/orc/orc_reader.h"
#include "ingest/columnar/typed_file.h"

namespace bergy::ingest {
namespace {

/// ORC has one type for all timestamps, and nanoseconds do not reach every year, so the table decides.
void ask_for_nanoseconds(data::FileColumn& parent, const std::vector<Field>& wanted) {
  for (size_t i = 0; i < parent.children.size(); ++i) {
    data::FileColumn& column = parent.children[i];
    const std::optional<size_t> index =
        parent.kind == data::FileColumn::Kind::kStruct ? find_field(wanted, column.name) : i;
    if (!index || *index >= wanted.size()) continue;
    const Type& type = wanted[*index].type;
    column.wants_nanoseconds =
        type.kind() == TypeKind::kTimestampNs || type.kind() == TypeKind::kTimestampTzNs;
    if (column.wants_nanoseconds && column.meaning == types::timestamptz())
      column.meaning = types::timestamptz_ns();
    ask_for_nanoseconds(column, type.fields());
  }
}

void select_as(data::FileColumn& parent, const std::vector<Field>& fields) {
  parent.selected = true;
  for (size_t i = 0; i < parent.children.size(); ++i) {
    parent.children[i].field_id = fields.at(i).id;
    select_as(parent.children[i], fields[i].type.fields());
  }
}

/// Reads all columns in the types that the file gives them.
BatchSource read_as_stored(const std::shared_ptr<data::FileReader>& reader,
                           const std::vector<Field>& stored) {
  int32_t last_id = 0;
  const Schema schema = assign_fresh_ids({.fields = stored}, last_id);
  select_as(reader->root(), schema.fields);
  std::vector<data::FieldProjection> columns;
  for (const Field& field : schema.fields) columns.emplace_back(field, reader->root(), data::Constants());
  reader->start({});
  return [reader, columns, types = data::to_arrow_schema(schema)]() mutable -> data::BatchPtr {
    const std::optional<data::FileBatch> batch = reader->next();
    if (!batch) return nullptr;
    arrow::ArrayVector arrays;
    for (data::FieldProjection& column : columns)
      arrays.push_back(column.apply(batch->columns, batch->length));
    return arrow::RecordBatch::Make(types, batch->length, std::move(arrays));
  };
}

class RecordFile final : public TypedFile {
 public:
  using TypedFile::TypedFile;

 private:
  std::vector<Field> stored_fields(const Names& ignored) const override {
    const std::vector<Field> stored = open({}, false)->stored_fields().value_or(std::vector<Field>());
    return without_names(stored, names_of(stored), ignored);
  }

  Part open_part(int /*part*/, const Schema& schema) const override {
    const std::optional<std::vector<Field>> stored = open(schema.fields, false)->stored_fields();
    if (!stored || stored->empty()) return {.next = [] { return nullptr; }};
    return {.next = read_as_stored(open(schema.fields, true), *stored)};
  }

  std::unique_ptr<data::FileReader> open(const std::vector<Field>& wanted, bool is_exact) const {
    if (format_ == FileFormat::kAvro) return data::open_avro(source_.open());
    auto reader = is_exact ? data::open_orc_exactly(source_.open()) : data::open_orc(source_.open());
    ask_for_nanoseconds(reader->root(), wanted);
    return reader;
  }
};

}  // namespace

std::unique_ptr<TypedFile> open_record_file(const SourceFile& source, FileFormat format) {
  return std::make_unique<RecordFile>(source, format);
}

}  // namespace bergy::ingest
