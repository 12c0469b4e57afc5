// Tells which records of a partition may have replaced others that a compaction removed unread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_set>

#include "bergy/engine/stream_records.h"
#include "sync/kafka/position.h"

namespace bergy::syncing::kafka {

/// A topic's settings.
struct Compaction {
  bool is_on = false;
  /// It leaves younger records alone, and removes none for their sake.
  int64_t lag_ms = 0;
};

/// A consumer cannot tell removed records from the markers of transactions, or from aborted records. But a
/// record is only removed for a later one with its key, which was in the log when the gap was read.
class Gaps {
 public:
  /// The log ended there when it was read, so no later record is the cause of an earlier gap.
  void note_end(int64_t end) { end_ = end; }
  /// Whether there is a gap that matters between the two.
  bool lies_between(const Offset& reached, int64_t next) const { return next > std::max(reached.next, end_); }
  /// `log_end` is that of when the gap was read, or later.
  void note_gap(Offset& reached, int64_t log_end);

  /// For each record in its order; see StreamRecord::follows_gap.
  bool hide_key_of(const StreamRecord& record, const Offset& reached, const Compaction& compaction);

 private:
  int64_t end_ = 0;
  /// Some of those that have come since the last gap.
  std::unordered_set<std::string> keys_;
  size_t key_bytes_ = 0;
};

}  // namespace bergy::syncing::kafka
