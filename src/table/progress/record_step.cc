// Compares a change with the branch's record of progress, and writes the record that follows.
#include "table/progress/record_step.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "table/commit/snapshots/summary.h"
#include "table/progress/upkeep.h"

namespace bergy::table::progress {
namespace {

/// A new run takes in the next while that is small, or at most twice its size. So there are few runs, and an
/// entry is rewritten only as often as the record grows by half.
constexpr int64_t kSmallRunBytes = 4 << 10;

}  // namespace

std::vector<RecordStep::Wish> RecordStep::wishes(const Lineage& lineage) const {
  std::vector<Wish> wishes;
  // A revert leaves alone what later commits have changed again.
  const bool reverts = change_.summary.contains(summary_keys::kRevertedSnapshotId);
  for (Change& implied : lineage.changes_implied_by(change_.summary))
    wishes.push_back({std::move(implied), reverts ? IfDifferent::kLeave : IfDifferent::kConflict});
  for (const ProgressValue& value : change_.progress.values) {
    wishes.push_back({{entry_id(EntryKind::kValue, value.name), value.expected, value.value},
                      IfDifferent::kConflict,
                      value.name});
  }
  for (const LoadedFile& file : change_.progress.files) {
    wishes.push_back({{entry_id(EntryKind::kFile, file.location), std::nullopt, stamp_of(file)},
                      change_.progress.only_new_files ? IfDifferent::kConflict : IfDifferent::kSetAnyway,
                      file.location,
                      EntryKind::kFile});
  }
  const auto id_of = [](const Wish& wish) -> const EntryId& { return wish.change.id; };
  std::ranges::sort(wishes, {}, id_of);
  if (const auto twice = std::ranges::adjacent_find(wishes, {}, id_of); twice != wishes.end())
    throw InvalidInputError(formatted("one write cannot record the progress of {} twice", twice->name));
  return wishes;
}

bool RecordStep::compare(const Attempt& attempt) {
  const bool is_concerned = !change_.progress.files.empty() || !change_.progress.values.empty() ||
                            change_.summary.contains(summary_keys::kIdempotencyKey) ||
                            snapshot_referred_to(change_.summary);
  if (!is_concerned) return true;
  ProgressRecord record(attempt.table, change_.branch);
  if (!record_ || record_->content() != record.content()) written_.reset();
  record_.emplace(std::move(record));
  const std::string& key = change_.idempotency_key;
  if (!key.empty() && (record_->has_key(key) || staged_keys(*attempt.table.metadata).contains(key))) {
    require_same_job();
    return false;
  }
  if (!wishes_) wishes_ = wishes(record_->lineage());
  if (!written_) compare_wishes();
  return true;
}

/// A writer who took our key, and gave another value to a name that we meant to begin, did other work.
void RecordStep::require_same_job() const {
  for (const ProgressValue& value : change_.progress.values) {
    if (value.expected || !wishes_) continue;
    if (const EntryValue present = record_->value(value.name); present && present != value.value) {
      throw ConflictError(
          formatted("another writer has done other work under the key '{}'", change_.idempotency_key));
    }
  }
}

void RecordStep::compare_wishes() {
  std::vector<EntryId> ids;
  for (const Wish& wish : *wishes_) ids.push_back(wish.change.id);
  const bool depends_on_answers = std::ranges::any_of(
      *wishes_, [](const Wish& wish) { return wish.if_different != IfDifferent::kSetAnyway; });
  std::vector<EntryValue> present = record_->look_up(
      ids, depends_on_answers ? ProgressRecord::Doubt::kRefuse : ProgressRecord::Doubt::kTakeAsAbsent);
  changes_.clear();
  for (size_t i = 0; i < ids.size(); ++i) {
    const Wish& wish = (*wishes_)[i];
    if (present[i] != wish.change.before && wish.if_different != IfDifferent::kSetAnyway) {
      if (wish.if_different == IfDifferent::kLeave) continue;
      if (wish.name.empty())
        throw ConflictError("another commit has the same idempotency key, or the same files or progress");
      throw ConflictError(wish.kind == EntryKind::kFile
                              ? formatted("another writer has loaded {}", wish.name)
                              : formatted("another writer has changed the progress of '{}'", wish.name));
    }
    if (present[i] != wish.change.after)
      changes_.push_back({ids[i], std::move(present[i]), wish.change.after});
  }
}

EncodedRecord RecordStep::encode(const Snapshot& snapshot) const {
  const Record& before = record_->content();
  const std::vector<Change> unsaved = before.unsaved_changes();
  int64_t bytes = run_bytes(changes_) + run_bytes(unsaved);
  std::vector<RecordFile> merged;
  auto next = before.runs.begin();
  for (; next != before.runs.end() && next->unproven_with == 0; ++next) {
    if (next->bytes > std::max(kSmallRunBytes, 2 * bytes)) break;
    bytes += next->bytes;
    merged.push_back(record_->lineage().open(next->snapshot_id));
  }
  return encode_record({.snapshot_id = snapshot.snapshot_id,
                        .sequence_number = snapshot.sequence_number,
                        .timestamp_ms = snapshot.timestamp_ms,
                        .previous = before.source,
                        .has_changes = true,
                        .runs = {next, before.runs.end()}},
                       changes_, unsaved, merged);
}

void RecordStep::write(const Attempt& attempt, const Snapshot& snapshot, MetadataUpdates& updates) {
  if (!has_changes()) return;
  if (!written_) written_ = store_record(store_of(attempt), snapshot.snapshot_id, encode(snapshot));
  attempt.files.need(written_->file.path);
  updates.emplace_back(*written_);
  const TableMetadata& metadata = *attempt.table.metadata;
  if (metadata.properties.contains(kProgressConfirmed))
    updates.emplace_back(update::RemoveProperties{{std::string(kProgressConfirmed)}});
  if (is_tidying_due(metadata))
    std::ranges::move(tidy(attempt.table, metadata, store_of(attempt)), std::back_inserter(updates));
}

}  // namespace bergy::table::progress
