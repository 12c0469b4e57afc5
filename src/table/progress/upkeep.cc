// Saves the records that expiry would cut off, and unlists the files that no snapshot needs.
#include "table/progress/upkeep.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"
#include "table/commit/snapshots/summary.h"
#include "table/progress/lineage.h"

namespace bergy::table::progress {
namespace {

/// It merges no runs, so a commit that was built on them meanwhile still finds them listed.
update::SetStatistics save(const RecordStore& store, const Snapshot& snapshot, const Record& record) {
  return store_record(store, snapshot.snapshot_id,
                      encode_record({.snapshot_id = snapshot.snapshot_id,
                                     .sequence_number = snapshot.sequence_number,
                                     .timestamp_ms = snapshot.timestamp_ms,
                                     .previous = record.source,
                                     .runs = record.runs},
                                    {}, record.unsaved_changes(), {}));
}

struct Needs {
  /// The records of snapshots that can no longer find theirs through their ancestors.
  std::vector<std::pair<const Snapshot*, Record>> to_save;
  /// The snapshots whose files stay listed.
  std::set<int64_t> files;
};

/// Whether the way to the snapshot's record leads through one that is gone.
bool is_cut_off(const Snapshot& snapshot, const SnapshotIndex& kept, const Lineage& lineage) {
  if (!snapshot.parent_snapshot_id || !kept.contains(*snapshot.parent_snapshot_id)) return true;
  const std::optional<int64_t> other = snapshot_referred_to(snapshot.summary);
  return other && !kept.contains(*other) && !lineage.changes_implied_by(snapshot.summary).empty();
}

Needs needs_of(const TableMetadata& after, const Lineage& lineage) {
  Needs needs;
  const SnapshotIndex kept(after);
  for (const auto& snapshot : after.snapshots) {
    if (const std::optional<int64_t> named = lineage.named_record(*snapshot)) {
      if (named != kEmptyRecord) needs.files.insert(*named);
    } else if (is_cut_off(*snapshot, kept, lineage)) {
      needs.to_save.emplace_back(snapshot.get(), lineage.record_at(snapshot.get()));
    }
  }
  const std::vector<int64_t> named(needs.files.begin(), needs.files.end());
  std::vector<std::vector<Run>> runs(named.size());
  parallel_for_files(after.location, named.size(),
                     [&](size_t i) { runs[i] = lineage.open(named[i]).header().runs; });
  for (const auto& [snapshot, record] : needs.to_save) runs.push_back(record.runs);
  for (const std::vector<Run>& list : runs) {
    for (const Run& run : list) needs.files.insert(run.snapshot_id);
  }
  // Where no snapshot has any progress, there is nothing that an empty record could be taken for.
  if (needs.files.empty() &&
      std::ranges::all_of(needs.to_save, [](const auto& saved) { return saved.second.is_empty(); }))
    needs.to_save.clear();
  return needs;
}

/// A record that cannot be read must not stop the upkeep of the rows.
std::optional<Needs> needs_if_readable(const TableMetadata& after, const Lineage& lineage) {
  const auto give_up = [&](const Error& error) {
    warn(formatted("the record of progress of {} is left as it is: {}", lineage.table().name, error.what()));
    return std::nullopt;
  };
  try {
    return needs_of(after, lineage);
  } catch (const NotFoundError& error) {
    return give_up(error);
  } catch (const CorruptFileError& error) {
    return give_up(error);
  }
}

class HistoryEdit final : public Operation {
 public:
  HistoryEdit(std::string description, std::function<MetadataUpdates(const TableState&)> edit)
      : description_(std::move(description)), edit_(std::move(edit)) {}

  std::string description() const override { return description_; }

  MetadataUpdates apply(const Attempt& attempt) override {
    MetadataUpdates updates = edit_(attempt.table);
    const TableMetadata after = apply_updates(attempt.table.metadata.get(), updates);
    std::ranges::move(tidy(attempt.table, after, store_of(attempt)), std::back_inserter(updates));
    return updates;
  }

 private:
  std::string description_;
  std::function<MetadataUpdates(const TableState&)> edit_;
};

}  // namespace

MetadataUpdates tidy(const TableState& before, const TableMetadata& after, const RecordStore& store) {
  const Lineage lineage(before);
  const std::optional<Needs> needs = needs_if_readable(after, lineage);
  if (!needs) return {};
  MetadataUpdates updates;
  for (const auto& [snapshot, record] : needs->to_save) updates.emplace_back(save(store, *snapshot, record));
  for (const auto& [id, file] : lineage.listing()) {
    if (!needs->files.contains(id)) updates.emplace_back(unlist_record(id));
  }
  return updates;
}

bool is_tidying_due(const TableMetadata& metadata) {
  // Tidying reads the header of every record that stays, so it waits until a fair share can go. Some files of
  // expired snapshots must stay for their runs, so it also waits for the list to grow.
  constexpr int64_t kInterval = 32;
  const Listing listing = listing_of(metadata);
  if (listing.empty() || std::ssize(listing) % kInterval != 0) return false;
  const SnapshotIndex snapshots(metadata);
  const int64_t expired =
      std::ranges::count_if(listing, [&](const auto& listed) { return !snapshots.contains(listed.first); });
  return 4 * expired >= std::ssize(listing);
}

void edit_history(Transaction& transaction, std::string description,
                  std::function<MetadataUpdates(const TableState& table)> edit) {
  transaction.stage(std::make_unique<HistoryEdit>(std::move(description), std::move(edit)));
}

void inherit_record(const TableState& table, const Snapshot* parent, Properties& summary) {
  // Most tables have no record, and their commits must not pay for a walk through the history.
  if (std::ranges::none_of(table.metadata->statistics, is_record_file) &&
      (parent == nullptr || !parent->summary.contains(summary_keys::kProgress)))
    return;
  if (const std::optional<int64_t> record = Lineage(table).record_to_inherit(parent))
    summary.emplace(summary_keys::kProgress, std::to_string(*record));
}

void carry_record(const Attempt& attempt, const Snapshot* source, const Snapshot& snapshot,
                  MetadataUpdates& updates) {
  if (snapshot.summary.contains(summary_keys::kProgress)) return;
  const Lineage lineage(attempt.table);
  const Record record = lineage.record_at(source);
  if (!record.is_empty() || !lineage.listing().empty())
    updates.emplace_back(save(store_of(attempt), snapshot, record));
}

}  // namespace bergy::table::progress
