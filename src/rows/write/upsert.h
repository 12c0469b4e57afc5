#pragma once

#include <arrow/type_fwd.h>

#include "bergy/row_changes.h"

namespace bergy::table {
class Transaction;
}

namespace bergy::rows {

/// Which rows of an upsert count. Equality deletes cannot tell them apart.
struct UpsertClauses {
  bool updates = true;
  bool inserts = true;
  /// Leaves a stored row alone if the new one is the same. It holds the input in memory to compare them.
  bool skips_unchanged = false;
  bool operator==(const UpsertClauses&) const = default;
};

/// Stores each row in place of the one with its key, or as a new row, in one snapshot and in the table's
/// `write.merge.mode`. `rows` are anyone's batches (see data::conform); a row that deletes needs only its
/// key and its ordering value. If it throws, it has staged nothing and its files are gone.
WriteResult upsert(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const UpsertOptions& upsert_options, const WriteOptions& options,
                   const UpsertClauses& clauses = {});

}  // namespace bergy::rows
