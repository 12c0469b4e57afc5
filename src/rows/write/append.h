// Stages appends, and overwrites by filter or by partition.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/writing.h"
#include "bergy/row_changes.h"
#include "bergy/spec/filter.h"

namespace bergy::table {
class Transaction;
}

// Each operation stages at most one snapshot in the transaction. If it throws, it has staged nothing and
// its files are gone. Each takes a stream of anyone's batches, or the files of a TableWriter.
namespace bergy::rows {

/// Whether the branch already has the options' idempotency key, so that writing files would be in vain.
/// Throws NotFoundError if there is no such branch.
bool already_applied(const table::Transaction& transaction, const WriteOptions& options);

WriteResult append(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const WriteOptions& options);
WriteResult append(table::Transaction& transaction, std::vector<DataFile> files, const WriteOptions& options);

/// Replaces the rows that match `filter`. A file that matches only in part is rewritten without them.
/// Throws InvalidInputError for new rows that do not match.
WriteResult overwrite(table::Transaction& transaction, const Filter& filter, arrow::RecordBatchReader& rows,
                      const WriteOptions& options, RowsOutside outside = RowsOutside::kRefuse);
WriteResult overwrite(table::Transaction& transaction, const Filter& filter, std::vector<DataFile> files,
                      const WriteOptions& options, RowsOutside outside = RowsOutside::kRefuse);

/// Replaces the partitions that the new rows fall in, also where files of an earlier spec hold their rows.
/// No rows replace nothing.
WriteResult overwrite_partitions(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                                 const WriteOptions& options);
WriteResult overwrite_partitions(table::Transaction& transaction, std::vector<DataFile> files,
                                 const WriteOptions& options);

}  // namespace bergy::rows
