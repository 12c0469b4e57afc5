#pragma once

#include <arrow/type_fwd.h>

#include "bergy/row_changes.h"

namespace bergy::table {
class Transaction;
}

namespace bergy::rows {

/// Stores each row in place of the one with its key, or as a new row, in one snapshot and in the table's
/// `write.merge.mode`. `rows` are anyone's batches (see data::conform); a row that deletes needs only its
/// key and its ordering value. If it throws, it has staged nothing and its files are gone.
WriteResult upsert(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const UpsertOptions& upsert_options, const WriteOptions& options);

}  // namespace bergy::rows
