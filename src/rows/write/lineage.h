// Adds the row lineage columns of version 3, so that rewritten rows keep their ids.
#pragma once

#include "bergy/arrow/types.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/types.h"

namespace bergy::rows {

inline bool has_lineage(const TableMetadata& metadata) { return metadata.format_version >= 3; }

/// The table's columns, then `_row_id` and `_last_updated_sequence_number`.
Schema schema_with_lineage(const TableMetadata& metadata);

/// Anyone's batch of changed rows, with the ids that they keep. Their sequence number is left to the commit.
data::BatchPtr with_row_ids(const TableMetadata& metadata, const arrow::RecordBatch& rows,
                            const data::ArrayPtr& row_ids);

}  // namespace bergy::rows
