// The methods of Table and Transaction that read or write rows.
#include <arrow/record_batch.h>

#include "api/access.h"
#include "base/runtime/cancellation.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/scans.h"
#include "bergy/engine/transactions.h"
#include "rows/write/append.h"
#include "rows/write/row_changes.h"
#include "rows/write/upsert.h"
#include "table/transaction.h"

namespace bergy {
namespace {

Filter bound(Transaction& transaction, const Expression& filter) {
  return bind_filter(filter, state_of(transaction).metadata->schema());
}

enum class Input : uint8_t { kStream, kNone };

/// A conflict moves the handle to the other writer's version, where a step that reads no stream is made anew.
template <typename Step>
WriteResult commit_one(Table& table, const WriteOptions& options, Step step, Input input = Input::kStream) {
  const CancelScope scope(options.cancelled);
  for (Reruns reruns;;) {
    Transaction transaction = table.transaction();
    api::internal(transaction).stand_alone();
    const WriteResult result = step(transaction);
    try {
      transaction.commit();
      return result;
    } catch (const ConflictError&) {
      if (input == Input::kStream || !api::internal(transaction).may_run_again() || !reruns.wait()) throw;
    }
  }
}

}  // namespace

WriteResult Transaction::append(BatchStream rows, const WriteOptions& options) {
  return rows::append(api::internal(*this), *data::to_reader(std::move(rows)), options);
}

WriteResult Transaction::overwrite(BatchStream rows, const Expression& filter, const WriteOptions& options) {
  return overwrite_rows(*this, std::move(rows), bound(*this, filter), options, RowsOutside::kRefuse);
}

WriteResult Transaction::dynamic_partition_overwrite(BatchStream rows, const WriteOptions& options) {
  return rows::overwrite_partitions(api::internal(*this), *data::to_reader(std::move(rows)), options);
}

WriteResult Transaction::delete_rows(const Expression& filter, const WriteOptions& options) {
  return rows::delete_where(api::internal(*this), bound(*this, filter), options);
}

WriteResult Transaction::update(const Expression& filter, const std::vector<Assignment>& assignments,
                                const WriteOptions& options) {
  return rows::update_where(api::internal(*this), bound(*this, filter), assignments, options);
}

WriteResult Transaction::upsert(BatchStream rows, const UpsertOptions& upsert, const WriteOptions& options) {
  return rows::upsert(api::internal(*this), *data::to_reader(std::move(rows)), upsert, options);
}

Scan Table::scan(const ScanOptions& options) const { return make_scan(state_of(*this), options); }

BatchStream Table::changelog(const ChangelogOptions& options) const {
  return read_changelog(state_of(*this), options);
}

BatchStream Table::inspect(const std::string& metadata_table) const {
  return read_metadata_table(state_of(*this), metadata_table);
}

WriteResult Table::append(BatchStream rows, const WriteOptions& options) {
  return commit_one(*this, options, [&](Transaction& step) { return step.append(std::move(rows), options); });
}

WriteResult Table::overwrite(BatchStream rows, const Expression& filter, const WriteOptions& options) {
  return commit_one(*this, options,
                    [&](Transaction& step) { return step.overwrite(std::move(rows), filter, options); });
}

WriteResult Table::dynamic_partition_overwrite(BatchStream rows, const WriteOptions& options) {
  return commit_one(*this, options, [&](Transaction& step) {
    return step.dynamic_partition_overwrite(std::move(rows), options);
  });
}

WriteResult Table::delete_rows(const Expression& filter, const WriteOptions& options) {
  return commit_one(
      *this, options, [&](Transaction& step) { return step.delete_rows(filter, options); }, Input::kNone);
}

WriteResult Table::update(const Expression& filter, const std::vector<Assignment>& assignments,
                          const WriteOptions& options) {
  return commit_one(
      *this, options, [&](Transaction& step) { return step.update(filter, assignments, options); },
      Input::kNone);
}

WriteResult Table::upsert(BatchStream rows, const UpsertOptions& upsert, const WriteOptions& options) {
  return commit_one(*this, options,
                    [&](Transaction& step) { return step.upsert(std::move(rows), upsert, options); });
}

}  // namespace bergy
