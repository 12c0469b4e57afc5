// Fits a batch to an upsert's input, and notes in its column of gaps the fields that it lacks.
#include "bergy/arrow/conform.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/upserts.h"
#include "bergy/error.h"
#include "data/write/columns.h"

namespace bergy::data {
namespace {

struct AbsentField {
  int32_t id;
  /// Of the struct that holds it; 0 for a column.
  int32_t parent_id;
};

/// Notes the fields that `given` lacks, and makes them optional.
void find_absent(const arrow::FieldVector& given, std::vector<Field>& fields, int32_t parent_id,
                 const std::string& parent_name, std::vector<AbsentField>& absent) {
  const std::vector<int> sources = match_by_name(given, fields, parent_name);
  for (size_t index = 0; index < fields.size(); ++index) {
    Field& field = fields[index];
    if (field.id == 0) continue;
    if (sources[index] < 0) {
      field.required = false;
      absent.push_back({field.id, parent_id});
    } else if (const auto& type = *given[sources[index]]->type();
               field.type.kind() == TypeKind::kStruct && type.id() == arrow::Type::STRUCT) {
      std::vector<Field> members = field.type.fields();
      const std::string name = parent_name.empty() ? field.name : parent_name + "." + field.name;
      find_absent(type.fields(), members, field.id, name, absent);
      field.type = field.type.with_fields(std::move(members));
    }
  }
}

}  // namespace

BatchPtr conform_with_gaps(const arrow::RecordBatch& batch, const Schema& schema) {
  Schema lenient = schema;
  std::vector<AbsentField> absent;
  find_absent(batch.schema()->fields(), lenient.fields, 0, "", absent);
  BatchPtr rows = conform(batch, lenient);
  if (absent.empty()) return rows;

  std::vector<ArrayPtr> parents;
  parents.reserve(absent.size());
  for (const AbsentField& field : absent)
    parents.push_back(field.parent_id == 0 ? nullptr : column_of(*rows, schema, field.parent_id));
  const int last = rows->num_columns() - 1;
  const auto given = std::static_pointer_cast<arrow::ListArray>(rows->column(last));
  const int32_t* given_ids = given->values()->data()->GetValues<int32_t>(1);
  std::vector<int32_t> ids;
  std::vector<int32_t> offsets = {0};
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    ids.insert(ids.end(), given_ids + given->value_offset(row), given_ids + given->value_offset(row + 1));
    for (size_t index = 0; index < absent.size(); ++index) {
      // A struct that is NULL has told us all about its fields.
      if (!parents[index] || parents[index]->IsValid(row)) ids.push_back(absent[index].id);
    }
    if (ids.size() > INT32_MAX) throw UnsupportedError("a batch lacks over 2^31 values; use smaller batches");
    offsets.push_back(static_cast<int32_t>(ids.size()));
  }
  const auto gaps = std::make_shared<arrow::ListArray>(given->type(), rows->num_rows(),
                                                       arrow::Buffer::FromVector(std::move(offsets)),
                                                       number_array(std::move(ids)));
  return unwrap(rows->SetColumn(last, rows->schema()->field(last), gaps));
}

}  // namespace bergy::data

namespace bergy {

Field gaps_field() { return {.name = std::string(kGapsColumn), .type = types::list_of(types::int32())}; }

bool has_gaps_column(const Schema& schema) {
  return !schema.fields.empty() && schema.fields.back().name == kGapsColumn;
}

}  // namespace bergy
