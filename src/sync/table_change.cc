#include "sync/table_change.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/engine/transactions.h"
#include "bergy/engine/upserts.h"
#include "bergy/engine/writing.h"
#include "bergy/tools/status.h"
#include "sync/positions.h"
#include "sync/target.h"

namespace bergy::syncing {
namespace {

void stage_rows(Transaction& transaction, const TableChange& change, const WriteOptions& options) {
  if (change.write && change.write(transaction, Schema(state_of(transaction).metadata->schema()), options))
    return;
  if (!change.rows) {
    if (change.kind == TableChange::Kind::kReplace) {
      overwrite_with_files(transaction, std::vector<DataFile>(), {}, options);
    } else {
      append_files(transaction, std::vector<DataFile>(), options);
    }
    return;
  }
  BatchStream rows = change.rows(state_of(transaction).metadata->schema());
  switch (change.kind) {
    case TableChange::Kind::kAppend: transaction.append(std::move(rows), options); break;
    case TableChange::Kind::kReplace: transaction.overwrite(std::move(rows), {}, options); break;
    case TableChange::Kind::kUpsert:
      prefer_merge_on_read(transaction);
      transaction.upsert(std::move(rows),
                         {.keys = change.keys,
                          .operation_column = std::string(kSyncOperationColumn),
                          .missing_columns = MissingColumns::kKeep,
                          .skip_unchanged = false},
                         options);
      break;
  }
}

/// Throws if moving `main` to the copy would undo what another writer has committed since the copy began.
/// That of a compaction does not count, since it changed no row.
void require_same_rows_in_main(const TableMetadata& table, const std::string& branch) {
  if (table.current_snapshot() == nullptr) return;
  const std::vector<const Snapshot*> copy = table.ancestry(table.snapshot_of_ref(branch)->snapshot_id);
  for (const Snapshot* snapshot : table.ancestry(table.current_snapshot()->snapshot_id)) {
    if (std::ranges::count(copy, snapshot->snapshot_id, &Snapshot::snapshot_id) > 0) return;
    if (snapshot->operation != "replace") break;
  }
  throw InvalidInputError(
      formatted("another writer has changed it during its first copy, which cannot be published over that. "
                "To begin the "
                "copy again, drop the table's branch {}",
                branch));
}

void publish_copy(Transaction& transaction, const std::string& branch) {
  const std::shared_ptr<const TableMetadata> table = state_of(transaction).metadata;
  const std::string main(kMainBranch);
  ManageSnapshots refs = transaction.manage_snapshots();
  if (table->current_snapshot() == nullptr) {
    refs.fast_forward(main, branch);
  } else {
    refs.replace_branch(main, table->snapshot_of_ref(branch)->snapshot_id);
  }
  refs.remove_branch(branch).commit();
}

}  // namespace

void stage_change(Transaction& transaction, const TableChange& change, const std::string& sync_name,
                  ProgressValue position, std::optional<int64_t> source_time_ms) {
  if (change.alter) {
    UpdateSchema update = transaction.update_schema();
    change.alter(update);
    update.commit();
  }
  const std::string branch = copy_branch(sync_name);
  const bool has_copy = state_of(transaction).metadata->refs.contains(branch);
  if (has_copy) {
    require_at_commit(transaction, [branch](const TableState& table) {
      if (!table.metadata->refs.contains(branch))
        throw ConflictError("another writer dropped the branch " + branch);
      require_same_rows_in_main(*table.metadata, branch);
    });
  } else if (change.is_partial) {
    // No expiry may take the copy, or the history that shows that it descends from `main`.
    transaction.manage_snapshots()
        .create_branch(branch, std::nullopt, {.max_ref_age_ms = INT64_MAX, .max_snapshot_age_ms = INT64_MAX})
        .commit();
  }
  stage_rows(transaction, change,
             {.branch = has_copy || change.is_partial ? branch : "",
              .snapshot_properties = sync_summary(sync_name, source_time_ms),
              .progress = std::make_shared<ProgressChange>(ProgressChange{.values = {std::move(position)}})});
  if (has_copy && !change.is_partial) publish_copy(transaction, branch);
}

}  // namespace bergy::syncing
