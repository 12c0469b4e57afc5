#include "table/scan/imported_bounds.h"

#include "bergy/engine/name_mapping.h"
#include "bergy/engine/schemas.h"

namespace bergy::table {

ImportedBounds::ImportedBounds(const TableMetadata& metadata) {
  if (!metadata.properties.contains(kNameMappingProperty)) return;
  for (const Schema& schema : metadata.schemas) {
    for_each_field(schema.fields, [&](const Field& field) {
      if (field.type.kind() == TypeKind::kDecimal) decimal_ids_.insert(field.id);
    });
  }
}

void ImportedBounds::drop_doubtful(DataFile& file) const {
  if (!file.is_data() || file.format != FileFormat::kParquet || file.sort_order_id) return;
  FileStats kept;
  for (size_t i = 0; i < file.stats.size(); ++i) {
    ColumnStats column = file.stats[i];
    if (decimal_ids_.contains(column.field_id)) column.lower_bound = column.upper_bound = std::nullopt;
    kept.add(column);
  }
  file.stats = std::move(kept);
}

}  // namespace bergy::table
