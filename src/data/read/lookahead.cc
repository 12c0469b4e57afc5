#include "bergy/engine/lookahead.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"

namespace bergy {

void Lookahead::add(const ScanTask& task, size_t end) {
  if (is_local(task.file.path)) return;
  entries_.push_back({task.file.path, task.file.file_size_in_bytes, end});
  for (const auto& deletes : task.deletes) {
    if (delete_files_.insert(deletes->path).second)
      entries_.push_back({deletes->path, deletes->file_size_in_bytes, end});
  }
}

void Lookahead::reach(size_t part) {
  if (entries_.empty()) return;
  const std::scoped_lock lock(mutex_);
  while (reached_ < entries_.size() && entries_[reached_].end <= part) ++reached_;
  // Other threads may not have opened the last few parts yet.
  for (; released_ < reached_ && entries_[released_].end + (2 * available_threads()) <= part; ++released_)
    entries_[released_].file.reset();
  // The distance grows, so that a query with a small LIMIT fetches little.
  const size_t affordable =
      Runtime::current().memory_limit() / 8 / (2 << 20);  // Opening fetches up to 2 MiB.
  const size_t distance = std::min({8 + (4 * reached_), 2 * kRequestsInFlight, affordable});
  for (opened_ = std::max(opened_, reached_); opened_ < std::min(reached_ + distance, entries_.size());
       ++opened_) {
    try {
      entries_[opened_].file = context_->open(entries_[opened_].location, entries_[opened_].size);
    } catch (const Error&) {
      // The reader will meet the same error, if the query gets that far.
    }
  }
}

}  // namespace bergy
