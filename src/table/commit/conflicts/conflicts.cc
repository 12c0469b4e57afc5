#include "table/commit/conflicts/conflicts.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/commit/conflicts/history.h"
#include "table/commit/conflicts/read_check.h"
#include "table/commit/conflicts/required_fields.h"
#include "table/commit/conflicts/validation_rules.h"
#include "table/commit/snapshots/removals.h"
#include "table/commit/snapshots/summary.h"
#include "table/scan/delete_index.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

/// The data files that the change's position deletes and vectors point into.
std::unordered_set<std::string_view> files_deleted_from(const SnapshotChange& change) {
  std::unordered_set<std::string_view> paths;
  if (change.read) paths.insert(change.read->deleted_from.begin(), change.read->deleted_from.end());
  for (const DataFile& file : change.added_files) {
    if (file.content == FileContent::kPositionDeletes) paths.insert(referenced_data_file(file));
  }
  paths.erase("");
  return paths;
}

Region region_read(const TableMetadata& metadata, const SnapshotChange& change, const ReadSet& read) {
  std::optional<Region> replaced = replaced_region(metadata, change);
  if (change.intent == Intent::kOverwrite && replaced) return std::move(*replaced);
  return {metadata, read.filter};
}

/// Checks one change against the snapshots of others, one at a time.
class SnapshotCheck {
 public:
  SnapshotCheck(const TableState& table, const SnapshotChange& change, const ReadSet& read)
      : table_(table),
        change_(change),
        serializable_(read.isolation == Isolation::kSerializable && change.intent != Intent::kRewrite),
        region_(region_read(*table.metadata, change, read)),
        deleted_from_(files_deleted_from(change)) {
    for (const DataFile& file : change.removed_files) {
      if (file.is_data()) replaced_.insert(file.path);
    }
    for (const DataFile& file : change.added_files) {
      if (!change.owns_added_files) restored_.insert(file.path);
    }
  }

  void run(const Snapshot& other) {
    other_ = &other;
    DeleteFiles new_deletes;
    for_each_changed_file(table_, other, region_, [&](const ManifestEntry& entry) {
      if (entry.file.is_data()) {
        entry.is_live() ? check_added_data(entry.file) : check_removed_data(entry.file);
      } else if (entry.is_live() || is_revert()) {
        entry.is_live() ? check_added_deletes(entry.file) : check_reverted_deletes(entry.file);
        new_deletes.push_back(std::make_shared<DataFile>(entry.file));
      }
    });
    if (!new_deletes.empty() && !keeps_rows() && is_enforced(Rule::kNoDeletesOfReplacedFiles))
      check_replaced_files(std::move(new_deletes));
  }

 private:
  bool keeps_rows() const { return other_->operation == "replace"; }
  bool is_revert() const { return other_->summary.contains(summary_keys::kRevertedSnapshotId); }
  bool matches(const DataFile& file) const { return region_.overlap(file) != Overlap::kNone; }

  [[noreturn]] void fail(std::string_view verb, const std::string& path, std::string_view rest) const {
    throw ConflictError(formatted("{} {} {}{}", describe_snapshot(*table_.metadata, other_->snapshot_id),
                                  verb, describe_file(*table_.metadata, path), rest));
  }

  void check_added_data(const DataFile& file) const {
    if (restored_.contains(file.path) && is_enforced(Rule::kNoRowsRestored))
      fail("added", file.path, ", which this change would add again");
    // Removals and position deletes go by path, so they would also hit the new listing.
    if ((replaced_.contains(file.path) && is_enforced(Rule::kReplacedFilesStillThere)) ||
        (deleted_from_.contains(file.path) && is_enforced(Rule::kDeleteTargetsStillThere))) {
      fail("added", file.path, " again after this change read it");
    }
    if (serializable_ && !keeps_rows() && matches(file) && is_enforced(Rule::kNoMatchingRowsAdded)) {
      fail("added", file.path, ", which may hold rows that this change should have seen");
    }
  }

  void check_removed_data(const DataFile& file) const {
    // Deleting rows that another DELETE has dropped is no conflict.
    const bool deleted_twice = change_.intent == Intent::kDelete && other_->operation == "delete";
    const bool replaces_it =
        replaced_.contains(file.path) || (change_.intent == Intent::kOverwrite && matches(file));
    const bool deletes_from_it = deleted_from_.contains(file.path) && !deleted_twice;
    if ((replaces_it && is_enforced(Rule::kReplacedFilesStillThere)) ||
        (deletes_from_it && is_enforced(Rule::kDeleteTargetsStillThere))) {
      fail(other_->operation == "delete" ? "removed" : "replaced", file.path, " after this change read it");
    }
  }

  void check_added_deletes(const DataFile& file) const {
    if (file.content == FileContent::kPositionDeletes && is_enforced(Rule::kOneVectorAFile))
      check_vectors(file);
    if (keeps_rows()) return;
    // A copy-on-write change is instead checked by the files that it replaces.
    const bool merges_on_read = !std::ranges::all_of(change_.added_files, &DataFile::is_data);
    const bool rests_on_rows = change_.intent == Intent::kOverwrite ||
                               (change_.intent == Intent::kUpdate && (merges_on_read || replaced_.empty()));
    if (rests_on_rows && matches(file) && is_enforced(Rule::kRowsReadNotDeleted))
      fail("added", file.path, ", which may delete rows that this change read");
  }

  /// Rows have come back that this change did not see, or would delete again.
  void check_reverted_deletes(const DataFile& file) const {
    const bool absorbed = std::ranges::any_of(
        change_.removed_files, [&](const DataFile& ours) { return file_key(ours) == file_key(file); });
    if ((absorbed || (serializable_ && matches(file))) && is_enforced(Rule::kNoRowsRestored))
      fail("restored the rows of", file.path, " after this change read the table");
  }

  /// A vector hides every other position delete of its file, so ours must not miss any.
  void check_vectors(const DataFile& theirs) const {
    const std::string_view target = referenced_data_file(theirs);
    if (!target.empty() && !deleted_from_.contains(target)) return;
    for (const DataFile& ours : change_.added_files) {
      if (!ours.is_deletion_vector()) continue;
      const bool same_partition = ours.spec_id == theirs.spec_id && ours.partition == theirs.partition;
      if (target.empty() ? same_partition : target == ours.referenced_data_file) {
        fail("deleted rows from", ours.referenced_data_file, " after this change read it");
      }
    }
  }

  void check_replaced_files(DeleteFiles new_deletes) const {
    const bool keeps_sequence_numbers = change_.intent == Intent::kRewrite &&
                                        std::ranges::all_of(change_.added_files, [](const DataFile& file) {
                                          return file.data_sequence_number.has_value();
                                        });
    if (keeps_sequence_numbers && !is_revert()) {
      std::erase_if(new_deletes,
                    [](const auto& file) { return file->content == FileContent::kEqualityDeletes; });
    }
    const DeleteIndex index(*table_.metadata, std::move(new_deletes));
    for (const DataFile& file : change_.removed_files) {
      if (file.is_data() && !index.deletes_for(file).empty()) {
        fail(is_revert() ? "changed the rows of" : "deleted rows from", file.path,
             " after this change read it");
      }
    }
  }

  const TableState& table_;
  const SnapshotChange& change_;
  bool serializable_;
  Region region_;
  std::unordered_set<std::string_view> deleted_from_;
  std::unordered_set<std::string_view> replaced_;
  std::unordered_set<std::string_view> restored_;
  const Snapshot* other_ = nullptr;
};

}  // namespace

ConflictDetector::ConflictDetector(const Attempt& first, const SnapshotChange& change)
    : change_(change), first_metadata_(first.table.metadata) {
  if (change.read) read_snapshot_id_ = change.read->snapshot_id;
  while (read_snapshot_id_ && first.is_staged(*read_snapshot_id_)) {
    const Snapshot* staged = first_metadata_->find_snapshot(*read_snapshot_id_);
    if (staged == nullptr) break;
    read_staged_ids_.insert(staged->snapshot_id);
    read_snapshot_id_ = staged->parent_snapshot_id;
  }
  if (copies_staged_numbers(first)) pinned_sequence_number_ = first.committed->last_sequence_number;
}

bool ConflictDetector::copies_staged_numbers(const Attempt& first) const {
  const TableMetadata* committed = first.committed;
  if (committed == nullptr || std::ranges::none_of(change_.added_files, &DataFile::is_data)) return false;
  if (std::ranges::any_of(change_.added_files, [&](const DataFile& file) {
        return file.data_sequence_number > committed->last_sequence_number;
      })) {
    return true;
  }
  const Snapshot* head = first_metadata_->snapshot_of_ref(change_.branch);
  if (head == nullptr || first_metadata_->next_row_id == committed->next_row_id) return false;

  std::unordered_set<std::string_view> sources = files_deleted_from(change_);
  for (const DataFile& file : change_.removed_files) sources.insert(file.path);
  if (sources.empty()) return false;
  bool found = false;
  for (const ManifestFile& manifest : load_manifests(first.table, *head)) {
    if (manifest.first_row_id < committed->next_row_id) continue;
    for_each_entry(
        first.table, manifest, {.stats_of = std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
          found = found ||
                  (entry.file.first_row_id >= committed->next_row_id && sources.contains(entry.file.path));
        });
  }
  return found;
}

std::unordered_set<int64_t> ConflictDetector::check(const Attempt& attempt) {
  check_layout(*attempt.table.metadata);
  if (change_.premise) change_.premise(attempt.table);
  std::unordered_set<int64_t> unseen_ids;
  if (change_.read) {
    SnapshotCheck check(attempt.table, change_, *change_.read);
    for (const Snapshot* other :
         snapshots_since(*attempt.table.metadata, change_.branch, read_snapshot_id_)) {
      if (read_staged_ids_.contains(other->snapshot_id)) continue;
      unseen_ids.insert(other->snapshot_id);
      if (harmless_ids_.contains(other->snapshot_id)) continue;
      check.run(*other);
      if (!attempt.is_staged(other->snapshot_id)) harmless_ids_.insert(other->snapshot_id);
    }
  }
  if (is_enforced(Rule::kStagedRowIdsStay)) check_staged_numbers(attempt);
  return unseen_ids;
}

void ConflictDetector::check_layout(const TableMetadata& metadata) const {
  if (is_enforced(Rule::kNoNullsInRequiredColumns)) check_required_fields(metadata);
  // Their values would be lost without a word. A rewrite's were there before.
  if (!change_.added_files.empty() && change_.intent != Intent::kRewrite)
    require_same_columns(*first_metadata_, metadata);
  if (change_.replace_partitions && metadata.default_spec_id != first_metadata_->default_spec_id)
    throw ConflictError("another writer changed the table's partitioning");
}

void ConflictDetector::check_staged_numbers(const Attempt& attempt) const {
  if (!pinned_sequence_number_ || attempt.committed->last_sequence_number == pinned_sequence_number_) return;
  const auto& snapshots = attempt.committed->snapshots;
  throw ConflictError(formatted(
      "{} took the row ids or sequence numbers that this transaction had given to rows that it then rewrote",
      snapshots.empty() ? "another commit"
                        : describe_snapshot(*attempt.committed, snapshots.back()->snapshot_id)));
}

void ConflictDetector::check_required_fields(const TableMetadata& metadata) const {
  if (metadata.current_schema_id == first_metadata_->current_schema_id) return;
  for (const Field* field : newly_required_fields(first_metadata_->schema(), metadata.schema())) {
    for (const DataFile& file : change_.added_files) {
      if (!file.is_data() || file.stats.find(field->id).value_or(ColumnStats{}).null_count == 0) continue;
      throw ConflictError(
          formatted("the column {} became required, and the new rows may have no value for it",
                    full_name(metadata.schema(), field->id)));
    }
  }
}

}  // namespace bergy::table
