#include "table/evolve/cherrypick.h"

#include <tuple>

#include "base/formatted.h"
#include "table/commit/conflicts/seen_snapshot.h"
#include "table/commit/snapshots/snapshot_producer.h"
#include "table/commit/snapshots/summary.h"
#include "table/evolve/refs.h"
#include "table/evolve/required_values.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

/// Whether snapshots that main got after `picked` was written have expired.
bool may_have_been_published(const std::vector<const Snapshot*>& ancestry, const Snapshot& picked) {
  if (ancestry.empty()) return false;
  const Snapshot& oldest = *ancestry.back();
  return oldest.parent_snapshot_id && oldest.parent_snapshot_id != picked.parent_snapshot_id &&
         std::tie(oldest.sequence_number, oldest.timestamp_ms) >
             std::tie(picked.sequence_number, picked.timestamp_ms);
}

void require_unpublished(const TableMetadata& metadata, const Snapshot& picked) {
  const std::optional<std::string> wap_id = find_property(picked.summary, summary_keys::kWapId);
  const std::vector<const Snapshot*> ancestry = current_ancestry(metadata);
  for (const Snapshot* ancestor : ancestry) {
    const auto has = [&](std::string_view key, const std::optional<std::string>& value) {
      return value && find_property(ancestor->summary, key) == value;
    };
    if (has(summary_keys::kWapId, wap_id) || has(summary_keys::kPublishedWapId, wap_id)) {
      throw InvalidInputError(formatted("the WAP id '{}' is already published, by {}", wap_id.value_or(""),
                                        describe_snapshot(metadata, ancestor->snapshot_id)));
    }
    if (ancestor == &picked || has(summary_keys::kSourceSnapshotId, std::to_string(picked.snapshot_id))) {
      throw InvalidInputError(formatted("snapshot {} is already part of main, through {}", picked.snapshot_id,
                                        describe_snapshot(metadata, ancestor->snapshot_id)));
    }
  }
  if (may_have_been_published(ancestry, picked)) {
    throw InvalidInputError(
        formatted("cannot tell whether snapshot {} is already part of main, whose history since then has "
                  "expired. If it is "
                  "not, INSERT its rows",
                  picked.snapshot_id));
  }
}

std::vector<DataFile> files_added_by(const TableState& table, const Snapshot& snapshot) {
  std::vector<DataFile> files;
  for (const ManifestFile& manifest : load_manifests(table, snapshot)) {
    if (manifest.added_snapshot_id.value_or(snapshot.snapshot_id) != snapshot.snapshot_id) continue;
    for_each_entry(table, manifest, {}, [&](const ManifestEntry& entry) {
      if (entry.status != EntryStatus::kAdded || entry.snapshot_id != snapshot.snapshot_id) return;
      DataFile& file = files.emplace_back(entry.file);
      file.data_sequence_number = file.file_sequence_number = file.first_row_id = std::nullopt;
    });
  }
  return files;
}

SnapshotChange change_of(const TableState& table, const Snapshot& picked) {
  SnapshotChange change = {.owns_added_files = false};
  change.replace_partitions = picked.operation == "overwrite" &&
                              find_property(picked.summary, summary_keys::kReplacePartitions) == "true";
  if (picked.operation != "append" && !change.replace_partitions) {
    throw InvalidInputError(
        formatted("cannot cherry-pick {}: it is neither an append nor a dynamic overwrite, and main has "
                  "moved since its parent",
                  describe_snapshot(*table.metadata, picked.snapshot_id)));
  }
  if (change.replace_partitions) {
    change.intent = Intent::kOverwrite;
    change.read = ReadSet{.snapshot_id = picked.parent_snapshot_id};
  }
  change.added_files = files_added_by(table, picked);
  require_values(table, picked, change.added_files);
  change.summary.emplace(summary_keys::kSourceSnapshotId, std::to_string(picked.snapshot_id));
  if (const auto wap_id = find_property(picked.summary, summary_keys::kWapId)) {
    change.summary.emplace(summary_keys::kPublishedWapId, *wap_id);
  }
  if (const auto key = find_property(picked.summary, summary_keys::kIdempotencyKey)) {
    change.summary.emplace(summary_keys::kIdempotencyKey, *key);
  }
  return change;
}

class CherryPick final : public Operation {
 public:
  explicit CherryPick(int64_t snapshot_id) : snapshot_id_(snapshot_id) {}

  std::string description() const override {
    return formatted("the cherry-pick of snapshot {}", snapshot_id_);
  }

  MetadataUpdates apply(const Attempt& attempt) override {
    const TableMetadata& metadata = *attempt.table.metadata;
    const Snapshot& picked = require_snapshot(attempt.table, snapshot_id_);
    if (!seen_) seen_.emplace(attempt, snapshot_id_);
    seen_->id_in(attempt);
    require_unpublished(metadata, picked);
    const Snapshot* current = metadata.current_snapshot();
    if (picked.parent_snapshot_id ==
        (current != nullptr ? std::optional(current->snapshot_id) : std::nullopt)) {
      require_values(attempt.table, picked);
      return {move_branch(metadata, kMainBranch, snapshot_id_)};
    }
    if (producer_ != nullptr) return producer_->apply(attempt);
    producer_ = std::make_unique<SnapshotProducer>(change_of(attempt.table, picked));
    try {
      return producer_->apply(attempt);
    } catch (const ConflictError& error) {
      // This is no race, and running again would not help.
      throw InvalidInputError(formatted("cannot cherry-pick snapshot {}: {}", snapshot_id_, error.what()));
    }
  }

 private:
  int64_t snapshot_id_;
  std::optional<SeenSnapshot> seen_;
  std::unique_ptr<SnapshotProducer> producer_;
};

}  // namespace

void cherrypick_snapshot(Transaction& transaction, int64_t snapshot_id) {
  transaction.stage(std::make_unique<CherryPick>(snapshot_id));
}

void publish_changes(Transaction& transaction, const std::string& wap_id) {
  std::vector<int64_t> staged;
  for (const auto& snapshot : transaction.state().metadata->snapshots) {
    if (find_property(snapshot->summary, summary_keys::kWapId) == wap_id)
      staged.push_back(snapshot->snapshot_id);
  }
  if (staged.empty()) {
    throw NotFoundError(
        formatted("{} has no snapshot with the WAP id '{}'", transaction.state().name, wap_id));
  }
  if (staged.size() > 1) {
    throw InvalidInputError(
        formatted("{} snapshots have the WAP id '{}', and one id publishes one snapshot; write to a branch "
                  "to audit several",
                  staged.size(), wap_id));
  }
  cherrypick_snapshot(transaction, staged.front());
}

}  // namespace bergy::table
