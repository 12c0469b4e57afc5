#include "maintain/fresh_snapshot.h"

#include <algorithm>

#include "base/random.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/commit/snapshots/summary.h"
#include "table/progress/upkeep.h"

namespace bergy::maintain {
namespace {

class AddFreshSnapshot final : public table::Operation {
 public:
  explicit AddFreshSnapshot(FreshSnapshot fresh) : fresh_(std::move(fresh)) {}

  std::string description() const override { return fresh_.description; }

  table::MetadataUpdates apply(const table::Attempt& attempt) override {
    const TableMetadata& metadata = *attempt.table.metadata;
    table::SummaryBuilder counts;
    for (const DataFile& file : fresh_.added) {
      attempt.files.own(file.path);
      attempt.files.need(file.path);
      counts.add(file);
    }
    for (const ManifestEntry& entry : fresh_.kept) counts.add(entry.file);
    Properties summary;
    counts.write(metadata, nullptr, summary);
    std::erase_if(summary, [](const auto& pair) { return !pair.first.starts_with("total-"); });

    table::Manifests manifests = writer_.write_added(attempt, fresh_.added);
    std::ranges::move(writer_.write_existing(attempt, fresh_.kept), std::back_inserter(manifests));
    const Snapshot* head = metadata.snapshot_of_ref(fresh_.refs.front());
    Snapshot snapshot =
        *writer_.finish(attempt, head, {}, std::move(manifests), "overwrite", std::move(summary));
    // Nothing says which files went, so whoever started from an earlier snapshot, to write or to read
    // changes, must fail. A parent that never existed breaks the history that they check.
    snapshot.parent_snapshot_id = random_id();
    snapshot.schema_id = fresh_.schema_id;
    snapshot.summary.erase("manifests-replaced");
    table::MetadataUpdates updates = writer_.updates_adding(std::make_shared<const Snapshot>(snapshot));
    table::progress::carry_record(attempt, head, snapshot, updates);
    for (const std::string& ref : fresh_.refs)
      updates.emplace_back(table::move_branch(metadata, ref, writer_.snapshot_id()));
    return updates;
  }

 private:
  FreshSnapshot fresh_;
  table::SnapshotWriter writer_;
};

}  // namespace

void stage_fresh_snapshot(table::Transaction& transaction, FreshSnapshot fresh) {
  transaction.stage(std::make_unique<AddFreshSnapshot>(std::move(fresh)));
}

void require_same_history(table::Transaction& transaction, const TableState& base) {
  transaction.edit("the change of history", [before = base.metadata](const TableState& table) {
    const auto id = [](const auto& snapshot) { return snapshot->snapshot_id; };
    if (table.metadata->refs != before->refs ||
        !std::ranges::equal(table.metadata->snapshots, before->snapshots, {}, id, id))
      throw ConflictError("another writer changed the table meanwhile");
    return table::MetadataUpdates();
  });
}

}  // namespace bergy::maintain
