#pragma once

#include "bergy/types.h"
#include "data/arrow_types.h"
#include "format/table_metadata.h"

namespace bergy::rows {

inline bool has_lineage(const format::TableMetadata& metadata) { return metadata.format_version >= 3; }

/// The table's columns, then `_row_id` and `_last_updated_sequence_number`.
Schema schema_with_lineage(const format::TableMetadata& metadata);

/// Anyone's batch of changed rows, with the ids that they keep. Their sequence number is left to the commit.
data::BatchPtr with_row_ids(const format::TableMetadata& metadata, const arrow::RecordBatch& rows,
                            const data::ArrayPtr& row_ids);

}  // namespace bergy::rows
