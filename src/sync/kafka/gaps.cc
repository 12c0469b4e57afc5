#include "sync/kafka/gaps.h"

#include <algorithm>

#include "base/time/clock.h"

namespace bergy::syncing::kafka {

void Gaps::note_gap(Offset& reached, int64_t log_end) {
  reached.doubtful_until = std::max(reached.doubtful_until, log_end);
  if (std::exchange(key_bytes_, 0) > 0) keys_ = std::unordered_set<std::string>();
}

bool Gaps::hide_key_of(const StreamRecord& record, const Offset& reached, const Compaction& compaction) {
  constexpr size_t kMostKeyBytes = size_t{8} << 20;
  constexpr size_t kBytesOfAnyKey = 64;
  if (record.offset >= reached.doubtful_until || !record.key) return false;
  if (compaction.lag_ms > 0 && record.time_ms > now_ms() - compaction.lag_ms) return false;
  std::string key(*record.key);
  if (keys_.contains(key)) return false;
  if (key_bytes_ < kMostKeyBytes) {
    key_bytes_ += kBytesOfAnyKey + key.size();
    keys_.insert(std::move(key));
  }
  return true;
}

}  // namespace bergy::syncing::kafka
