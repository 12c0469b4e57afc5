// What a table remembers of an ordered feed, so that a late or repeated event changes nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes/fingerprint.h"
#include "bergy/progress.h"
#include "rows/feed/change_feed.h"
#include "table/progress/record.h"

namespace bergy::rows {

/// The last thing that a feed did to a key.
struct LastChange {
  enum class Kind : uint8_t {
    kNone,
    kStored,
    kDeleted,
    /// Deleted and created again at one place in the log, as when only the source's key changes.
    kReplaced,
    /// Stored, and then erased from the table. No entry has this kind.
    kErased,
  };

  Kind kind = Kind::kNone;
  /// As ChangeFeed::order.
  std::string_view order;
  /// Of one that is recalled: `erase` has run on the table since.
  bool precedes_erasure = false;
};

/// It lies in the table's record of progress: one value with the facts below and a list of segments, and one
/// for each segment, which has the last changes of the keys of one or more commits. Keys are only there as
/// fingerprints. Events that are newer than all segments, as nearly all are, need none of them read.
class FeedMemory {
 public:
  /// Where a row lies that the feed's newest event deleted. If that event was the first half of a change of
  /// key, the second half takes the row's unchanged values from there.
  struct DeletedRow {
    std::string order;
    int64_t snapshot_id = 0;
    /// From `file_mark`.
    std::string file;
    int64_t position = 0;
  };

  struct Facts {
    std::string source_table;
    /// See ChangeFeed::place_after_snapshots.
    std::string newest_snapshot;
    int64_t newest_time_ms = 0;
    /// Its order is empty if there is none.
    DeletedRow deleted_row;
    FeedBasis basis;
    /// The name of a column of the basis whose values have been rewritten since, or empty.
    std::string rewritten_column;
  };

  /// With a `remember_ms` of 0 it is empty, and `save` removes what there was.
  FeedMemory(const TableState& table, std::string_view branch, int64_t remember_ms);

  /// What a commit must compare and set if it gives this field new values in every row.
  static std::vector<ProgressValue> note_rewrite(const TableState& table, int32_t field_id);

  /// Goes on with an input of this basis. Throws InvalidInputError if the entries would not apply to it.
  void adopt(FeedBasis basis);

  Facts& facts() { return facts_; }
  const Facts& facts() const { return facts_; }
  /// A path may have a row's values in it, so only this is kept.
  static std::string file_mark(std::string_view path);

  /// For each key, its last change, if that may be at or after `earliest`. Empty if none is. Call it once.
  std::vector<LastChange> recall(std::span<const Fingerprint> keys, std::string_view earliest);
  void remember(const Fingerprint& key, const LastChange& change);
  /// What the commit must compare and set. Call it last.
  std::vector<ProgressValue> save();

 private:
  struct Segment {
    int64_t number = 0;
    int64_t bytes = 0;
    /// The greatest of its entries'.
    int64_t expires_ms = 0;
    std::string order;
  };

  void decode(std::string_view head);
  std::string encode() const;
  static std::string name_of(const Segment& segment);
  std::string read(const Segment& segment);
  /// Gives its entries.
  std::string remove(const Segment& segment, std::vector<ProgressValue>& changes);
  void add_segment(Segment segment, std::string entries, std::vector<ProgressValue>& changes);

  table::ProgressRecord record_;
  /// The time of the table's last erasure, or 0. Each entry has the one that it was made under.
  int64_t erasure_;
  int64_t now_ms_;
  int64_t remember_ms_;
  std::optional<std::string> stored_head_;
  Facts facts_;
  /// The oldest first.
  std::vector<Segment> segments_;
  int64_t next_number_ = 0;
  /// What the results of `recall` point into.
  std::vector<std::string> recalled_orders_;
  /// With their entries.
  std::vector<std::pair<Segment, std::string>> new_segments_;
};

}  // namespace bergy::rows
