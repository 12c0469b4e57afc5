#include "table/commit/conflicts/read_check.h"

#include <unordered_set>

#include "base/formatted.h"
#include "bergy/engine/planning.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/commit/conflicts/history.h"
#include "table/commit/conflicts/validation_rules.h"
#include "table/commit/operation.h"
#include "table/commit/snapshots/summary.h"

namespace bergy::table {
namespace {

/// Looks at what one snapshot of another writer's did to the rows that pass a filter.
class RowsCheck {
 public:
  RowsCheck(const TableState& table, const Read& read, const Region& region, const Snapshot& other)
      : table_(table), read_(read), region_(region), other_(other) {}

  void run() {
    const bool is_revert = other_.summary.contains(summary_keys::kRevertedSnapshotId);
    for_each_changed_file(table_, other_, region_, [&](const ManifestEntry& entry) {
      const DataFile& file = entry.file;
      if (region_.overlap(file) == Overlap::kNone) return;
      if (file.is_data() && entry.is_live()) {
        fail(Rule::kNoMatchingRowsAdded, "added", file,
             ", which may hold rows that this change should have seen");
      } else if (file.is_data()) {
        fail(Rule::kRowsReadNotDeleted, other_.operation == "delete" ? "removed" : "replaced", file,
             " after this change read it");
      } else if (entry.is_live() && may_delete_rows_read(file)) {
        fail(Rule::kRowsReadNotDeleted, "added", file, ", which may delete rows that this change read");
      } else if (is_revert && may_delete_rows_read(file)) {
        fail(Rule::kNoRowsRestored, "restored the rows of", file, " after this change read the table");
      }
    });
  }

 private:
  /// Position deletes have no statistics of the rows, but the file that they point into has.
  bool may_delete_rows_read(const DataFile& deletes) {
    const std::string_view target = referenced_data_file(deletes);
    if (target.empty() || read_.filter.is_always()) return true;
    if (!files_read_) {
      files_read_.emplace();
      for (ScanTask& task :
           plan_files(table_, {.snapshot = &other_, .filter = read_.filter, .is_for_whole_files = true})
               .tasks)
        files_read_->insert(std::move(task.file.path));
    }
    return files_read_->contains(std::string(target));
  }

  void fail(Rule rule, std::string_view verb, const DataFile& file, std::string_view rest) const {
    if (!is_enforced(rule)) return;
    throw ConflictError(formatted("{} {} {}{}", describe_snapshot(*table_.metadata, other_.snapshot_id), verb,
                                  describe_file(*table_.metadata, file.path), rest));
  }

  const TableState& table_;
  const Read& read_;
  const Region& region_;
  const Snapshot& other_;
  std::optional<std::unordered_set<std::string>> files_read_;
};

}  // namespace

void require_same_rows(const Read& read, const TableMetadata& before, const TableState& now) {
  if (read.snapshot_id) {
    // Its rows may be among those that were erased.
    if (before.find_snapshot(*read.snapshot_id) == nullptr ||
        now.metadata->find_snapshot(*read.snapshot_id) != nullptr)
      return;
    throw ConflictError(
        formatted("snapshot {}, which this change read, was erased or has expired", *read.snapshot_id));
  }
  require_same_columns(before, *now.metadata);
  const Snapshot* seen = before.snapshot_of_ref(read.ref);
  const Region region(*now.metadata, read.filter);
  for (const Snapshot* other : snapshots_since(
           *now.metadata, read.ref, seen != nullptr ? std::optional(seen->snapshot_id) : std::nullopt)) {
    if (other->operation != "replace") RowsCheck(now, read, region, *other).run();
  }
}

void require_same_columns(const TableMetadata& before, const TableMetadata& now) {
  if (before.schema().fields == now.schema().fields) return;
  std::unordered_set<int32_t> ids;
  for_each_field(now.schema().fields, [&](const Field& field) { ids.insert(field.id); });
  for_each_field(before.schema().fields, [&](const Field& field) {
    if (!ids.contains(field.id))
      throw ConflictError(formatted("another writer dropped or replaced the column {}",
                                    full_name(before.schema(), field.id)));
  });
}

}  // namespace bergy::table
