// Finds the record of progress that holds at a snapshot, whoever wrote it and whatever has expired since.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"
#include "format/metadata/snapshot_index.h"
#include "table/progress/listing.h"

namespace bergy::table::progress {

/// What a snapshot's summary names in place of a snapshot when its record is known to be empty.
inline constexpr int64_t kEmptyRecord = 0;

struct Record {
  /// The snapshot whose file it was read from.
  int64_t source = kEmptyRecord;
  /// What writers that keep no record have changed since, by their summaries. It overrules the runs.
  std::map<EntryId, EntryValue> unsaved;
  /// Those that are proven come first.
  std::vector<Run> runs;

  bool is_empty() const { return unsaved.empty() && runs.empty(); }
  std::vector<Change> unsaved_changes() const;
  bool operator==(const Record&) const = default;
};

/// Safe to share between threads. Reading a record throws NotFoundError or CorruptFileError for its file.
class Lineage {
 public:
  explicit Lineage(TableState table);

  const TableState& table() const { return table_; }
  const Listing& listing() const { return listing_; }
  RecordFile open(int64_t snapshot_id) const;

  /// `snapshot` is null for a table that has none.
  Record record_at(const Snapshot* snapshot) const;
  /// The snapshot whose file is this one's record, or kEmptyRecord, if it says so itself.
  std::optional<int64_t> named_record(const Snapshot& snapshot) const;
  /// What a child of `parent` can name, if it changes nothing. It reads no file.
  std::optional<int64_t> record_to_inherit(const Snapshot* parent) const;

  /// What a summary implies: its key, the changes that it picked, or the reverse of those that it reverted.
  /// They are in order of id.
  std::vector<Change> changes_implied_by(const Properties& summary) const {
    return changes_implied_by(summary, 0);
  }

 private:
  struct Trail;

  void follow(const SnapshotIndex& index, const Snapshot& from, Trail& trail) const;
  void follow_through_log(Trail& trail) const;
  std::vector<int64_t> records_before(const Snapshot& snapshot) const;
  std::vector<Run> possible_runs(const Snapshot& oldest, const Snapshot& newest) const;
  std::vector<Change> changes_of(int64_t snapshot_id, int depth) const;
  std::vector<Change> changes_implied_by(const Properties& summary, int depth) const;

  TableState table_;
  Listing listing_;
  SnapshotIndex snapshots_;
};

/// The snapshot that a summary says was cherry-picked or reverted.
std::optional<int64_t> snapshot_referred_to(const Properties& summary);

}  // namespace bergy::table::progress
