// What becomes of each key when a feed's events are applied in their order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rows/feed/change_feed.h"
#include "rows/feed/feed_memory.h"
#include "rows/feed/stored_rows.h"

namespace bergy::rows {

/// Where a row is.
struct RowSource {
  enum class Kind : uint8_t {
    kNowhere,
    kEvent,
    /// The stored row of a key.
    kStored,
    /// FeedMemory's deleted row.
    kDeletedEarlier,
  };

  Kind kind = Kind::kNowhere;
  /// Of the event or the key.
  int32_t number = 0;

  bool exists() const { return kind != Kind::kNowhere; }
};

struct Outcome {
  struct OfKey {
    /// The last that counts, or -1.
    int32_t event = -1;
    LastChange::Kind change = LastChange::Kind::kNone;
    /// It differs from what the table remembers.
    bool is_news = false;
  };

  std::vector<OfKey> keys;
  /// For each event that counts, the row that it replaces or deletes. For the second half of a change of key,
  /// that is the row that the first half deleted.
  std::vector<RowSource> replaced;
  /// For each delete, whether a create has taken its row.
  std::vector<bool> is_lent;
  /// Events that are older than what the table has had.
  int64_t outdated = 0;
};

/// What the table knows of the feed's keys.
struct KnownKeys {
  const StoredRows& stored;
  /// From FeedMemory::recall.
  std::span<const LastChange> remembered;
  const FeedMemory::Facts& facts;
  /// See UpsertClauses.
  bool is_continued = false;
};

/// Applies the events from `begin` up to `end`, less the delete `withheld` and its repeats. Throws
/// InvalidInputError.
Outcome apply_events(const ChangeFeed& feed, const KnownKeys& known, int32_t begin, int32_t end,
                     int32_t withheld = -1);

}  // namespace bergy::rows
