// Pairs a changelog's deletes with its inserts: as updates, or to cancel them out.
#pragma once

#include <functional>
#include <vector>

#include "rows/read/table_reader.h"

namespace bergy::rows {

/// Gives the same changelog rows each time. Both functions read them twice, and keep only hashes in between.
using ChangeSource = std::function<std::shared_ptr<arrow::RecordBatchReader>()>;

/// For one commit's changes, whose rows start with the table's columns, `schema`. A delete and an insert of
/// one key become `UPDATE_BEFORE` and `UPDATE_AFTER`. Reading throws InvalidInputError if a key has more.
std::shared_ptr<arrow::RecordBatchReader> as_updates(const ChangeSource& changes, const Schema& schema,
                                                     const std::vector<int32_t>& key_ids);

/// Cancels each row's inserts against its deletes, and keeps the latest of what is left.
std::shared_ptr<arrow::RecordBatchReader> net_of(const ChangeSource& changes, const Schema& schema);

}  // namespace bergy::rows
