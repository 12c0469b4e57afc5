#include "rows/write/lineage.h"

#include <arrow/record_batch.h>

#include "bergy/arrow/status.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"

namespace bergy::rows {

Schema schema_with_lineage(const TableMetadata& metadata) {
  Schema schema = metadata.schema();
  for (const int32_t id : {field_ids::kRowId, field_ids::kLastUpdatedSequenceNumber}) {
    schema.fields.push_back(metadata_column(metadata, id));
  }
  return schema;
}

data::BatchPtr with_row_ids(const TableMetadata& metadata, const arrow::RecordBatch& rows,
                            const data::ArrayPtr& row_ids) {
  const std::string name = metadata_column(metadata, field_ids::kRowId).name;
  return data::unwrap(rows.AddColumn(rows.num_columns(), name, row_ids));
}

}  // namespace bergy::rows
