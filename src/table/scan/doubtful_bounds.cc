#include "table/scan/doubtful_bounds.h"

#include "bergy/spec/name_mapping.h"
#include "bergy/spec/schemas.h"

namespace bergy::table {

std::set<int32_t> fields_with_doubtful_bounds(const TableMetadata& metadata) {
  std::set<int32_t> ids;
  if (!metadata.properties.contains(kNameMappingProperty)) return ids;
  for (const Schema& schema : metadata.schemas) {
    for_each_field(schema.fields, [&](const Field& field) {
      if (field.type.kind() == TypeKind::kDecimal) ids.insert(field.id);
    });
  }
  return ids;
}

void drop_bounds_if_imported(DataFile& file, const std::set<int32_t>& ids) {
  if (!file.is_data() || file.format != FileFormat::kParquet || file.sort_order_id) return;
  FileStats kept;
  for (size_t i = 0; i < file.stats.size(); ++i) {
    ColumnStats column = file.stats[i];
    if (ids.contains(column.field_id)) column.lower_bound = column.upper_bound = std::nullopt;
    kept.add(column);
  }
  file.stats = std::move(kept);
}

}  // namespace bergy::table
