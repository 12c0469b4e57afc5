// Upserts and change feeds: rows that replace, or delete, those with the same key.
#pragma once

#include <arrow/type_fwd.h>

#include "bergy/engine/change_events.h"

namespace bergy::table {
class Transaction;
}

namespace bergy::rows {

/// See `upsert_rows`.
WriteResult upsert(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const UpsertOptions& upsert_options, const WriteOptions& options,
                   const UpsertClauses& clauses = {}, const EventSource* source = nullptr);

}  // namespace bergy::rows
