#include "data/read/parquet/parquet_layout.h"

#include <algorithm>

#include "bergy/spec/schemas.h"

namespace bergy::data {
namespace {

/// Whether the file has just the field's members, in their order, and none that only the library decodes.
bool is_stored_as_it_is(const Field& field, const FileColumn& stored) {
  return stored.stored_id == field.id && (has_order(field.type) || field.type.is_nested()) &&
         std::ranges::equal(field.type.fields(), stored.children, is_stored_as_it_is);
}

}  // namespace

ColumnSource source_of(const Field& column, const FileColumn& root, const Constants& constants) {
  using enum ColumnSource::Kind;
  if (column.id == field_ids::kPos) return {kPosition};
  const auto constant = constants.find(column.id);
  if (column.id >= field_ids::kFirstReserved)
    return constant == constants.end() ? ColumnSource() : ColumnSource{kConstant, 0, constant->second};
  const auto stored = std::ranges::find(root.children, column.id, &FileColumn::stored_id);
  if (stored != root.children.end()) {
    const auto index = static_cast<size_t>(stored - root.children.begin());
    return is_stored_as_it_is(column, *stored) ? ColumnSource{kStored, index} : ColumnSource();
  }
  const Value& value = constant != constants.end() ? constant->second : column.initial_default;
  if (!column.type.is_primitive() || (column.required && value.is_null())) return {};
  return {kConstant, 0, value};
}

}  // namespace bergy::data
