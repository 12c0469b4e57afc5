#include "data/read/columns/metadata_columns.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"

namespace bergy {
namespace data {

std::vector<Value> partition_values(const TableMetadata& metadata, const DataFile& file,
                                    const std::vector<Field>& fields) {
  const std::vector<PartitionField>& stored = metadata.spec(file.spec_id).fields;
  std::vector<Value> values;
  for (const Field& field : fields) {
    const auto index =
        static_cast<size_t>(std::ranges::find(stored, field.id, &PartitionField::field_id) - stored.begin());
    values.push_back(index < file.partition.size() ? file.partition[index] : Value());
  }
  return values;
}

Value partition_struct(const TableMetadata& metadata, const DataFile& file, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  if (fields.empty()) return {};
  const std::vector<Value> values = partition_values(metadata, file, fields);
  Value::List members;
  for (size_t i = 0; i < fields.size(); ++i) members.emplace_back(Value::List{fields[i].id, values[i]});
  return Value(std::move(members));
}

}  // namespace data

std::vector<Field> metadata_columns(const TableMetadata& metadata) {
  return {
      {field_ids::kFile, "_file", types::string(), true},
      {field_ids::kPos, "_pos", types::int64(), true},
      {field_ids::kDeleted, "_deleted", types::boolean(), true},
      {field_ids::kSpecId, "_spec_id", types::int32(), true},
      {field_ids::kPartition, "_partition", types::struct_of(metadata.unified_partition_fields())},
      {field_ids::kRowId, "_row_id", types::int64()},
      {field_ids::kLastUpdatedSequenceNumber, "_last_updated_sequence_number", types::int64()},
  };
}

Field metadata_column(const TableMetadata& metadata, int32_t field_id) {
  for (Field& field : metadata_columns(metadata)) {
    if (field.id == field_id) return std::move(field);
  }
  throw InvalidInputError(formatted("the table has no field with the id {}", field_id));
}

}  // namespace bergy
