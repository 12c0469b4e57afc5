#include "data/read/metadata_columns.h"

#include <algorithm>
#include <format>
#include <utility>

#include "bergy/error.h"
#include "format/schema.h"

namespace bergy::data {

namespace ids = format::field_ids;

std::vector<Field> metadata_columns(const format::TableMetadata& metadata) {
  return {
      {ids::kFile, "_file", types::string(), true},
      {ids::kPos, "_pos", types::int64(), true},
      {ids::kSpecId, "_spec_id", types::int32(), true},
      {ids::kPartition, "_partition", types::struct_of(metadata.unified_partition_fields())},
      {ids::kRowId, "_row_id", types::int64()},
      {ids::kLastUpdatedSequenceNumber, "_last_updated_sequence_number", types::int64()},
  };
}

Field metadata_column(const format::TableMetadata& metadata, int32_t field_id) {
  for (Field& field : metadata_columns(metadata)) {
    if (field.id == field_id) return std::move(field);
  }
  throw InvalidInputError(std::format("the table has no field with the id {}", field_id));
}

Value partition_struct(const format::TableMetadata& metadata, const DataFile& file, const Type& type) {
  if (type.fields().empty()) return {};
  const std::vector<PartitionField>& stored = metadata.spec(file.spec_id).fields;
  Value::List members;
  for (const Field& field : type.fields()) {
    const auto index =
        static_cast<size_t>(std::ranges::find(stored, field.id, &PartitionField::field_id) - stored.begin());
    members.emplace_back(
        Value::List{field.id, index < file.partition.size() ? file.partition[index] : Value()});
  }
  return Value(std::move(members));
}

}  // namespace bergy::data
