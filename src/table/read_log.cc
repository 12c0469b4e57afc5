#include "table/read_log.h"

#include <algorithm>
#include <map>

namespace bergy::table {
namespace {

/// Past this many filters on one ref, all its rows count as read. It bounds the log of a handle that only
/// reads.
constexpr int64_t kMostFiltersOfRef = 1000;

}  // namespace

void ReadLog::add(Read read) {
  const std::scoped_lock lock(mutex_);
  if (is_paused_) return;
  if (read.ref.empty()) read.filter = {};  // Such rows cannot change.
  const auto is_same_source = [&](const Entry& entry) {
    return entry.read.ref == read.ref && entry.read.snapshot_id == read.snapshot_id;
  };
  if (std::ranges::count_if(entries_, is_same_source) >= kMostFiltersOfRef) read.filter = {};
  std::erase_if(entries_, [&](const Entry& entry) {
    return is_same_source(entry) && (read.filter.is_always() || entry.read.filter == read.filter);
  });
  entries_.push_back({std::move(read), ++count_});
  is_outdated_ = false;
}

int64_t ReadLog::count() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

std::vector<Read> ReadLog::since(int64_t count) const {
  const std::scoped_lock lock(mutex_);
  std::map<std::pair<std::string, std::optional<int64_t>>, std::vector<Filter>> filters;
  for (const Entry& entry : entries_) {
    if (entry.number > count) filters[{entry.read.ref, entry.read.snapshot_id}].push_back(entry.read.filter);
  }
  std::vector<Read> reads;
  reads.reserve(filters.size());
  for (auto& [source, parts] : filters)
    reads.push_back({source.first, source.second, Filter::any_of(std::move(parts))});
  return reads;
}

bool ReadLog::was_read() const {
  const std::scoped_lock lock(mutex_);
  return count_ > 0 || was_read_earlier_;
}

bool ReadLog::is_outdated() const {
  const std::scoped_lock lock(mutex_);
  return is_outdated_;
}

void ReadLog::overtake() {
  const std::scoped_lock lock(mutex_);
  is_overtaken_ = true;
}

std::shared_ptr<ReadLog> ReadLog::successor() const {
  const std::scoped_lock lock(mutex_);
  auto next = std::make_shared<ReadLog>();
  next->was_read_earlier_ = count_ > 0 || was_read_earlier_;
  next->is_outdated_ = is_outdated_ || (next->was_read_earlier_ && is_overtaken_);
  return next;
}

void ReadLog::forget_earlier_versions() {
  const std::scoped_lock lock(mutex_);
  was_read_earlier_ = is_outdated_ = false;
}

ReadLog::Pause::Pause(ReadLog& log) : log_(log) {
  const std::scoped_lock lock(log_.mutex_);
  log_.is_paused_ = true;
}

ReadLog::Pause::~Pause() {
  const std::scoped_lock lock(log_.mutex_);
  log_.is_paused_ = false;
}

}  // namespace bergy::table
