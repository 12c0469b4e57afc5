#include "rows/write/lineage.h"

#include <arrow/record_batch.h>

#include "data/arrow_status.h"
#include "data/read/metadata_columns.h"
#include "format/schema.h"

namespace bergy::rows {

Schema schema_with_lineage(const format::TableMetadata& metadata) {
  Schema schema = metadata.schema();
  for (const int32_t id : {format::field_ids::kRowId, format::field_ids::kLastUpdatedSequenceNumber}) {
    schema.fields.push_back(data::metadata_column(metadata, id));
  }
  return schema;
}

data::BatchPtr with_row_ids(const format::TableMetadata& metadata, const arrow::RecordBatch& rows,
                            const data::ArrayPtr& row_ids) {
  const std::string name = data::metadata_column(metadata, format::field_ids::kRowId).name;
  return data::unwrap(rows.AddColumn(rows.num_columns(), name, row_ids));
}

}  // namespace bergy::rows
