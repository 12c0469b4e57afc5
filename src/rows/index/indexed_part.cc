#include "rows/index/indexed_part.h"

#include <algorithm>
#include <unordered_set>

#include "base/runtime/cache.h"

namespace bergy::rows {
namespace {

using PartPtr = std::shared_ptr<const IndexedPart>;
using ListedParts = std::vector<std::weak_ptr<const IndexedPart>>;

constexpr int64_t kBytesPerPart = 1024;
/// That many bytes, in rows.
constexpr int64_t kRowsPerPart = 100;

}  // namespace

void IndexedPart::note_use() const {
  static std::atomic<uint64_t> clock = 0;
  last_use = ++clock;
}

int64_t CachedPart::bytes() const {
  int64_t sum = kBytesPerPart + (keys->rows.size() * HashedRows::kBytesPerRow);
  for (const PackedColumn& column : keys->columns) sum += column.bytes();
  for (const auto& [column, some] : marks) sum += some->bytes();
  return sum;
}

bool PartList::exists() const { return cache::find<ListedParts>(name_) != nullptr; }

std::vector<PartPtr> PartList::living() const {
  std::vector<PartPtr> parts;
  const auto listed = cache::find<ListedParts>(name_);
  if (!listed) return parts;
  for (const auto& entry : *listed) {
    if (PartPtr part = entry.lock()) parts.push_back(std::move(part));
  }
  return parts;
}

void PartList::shrink_to(int64_t rows, std::span<const PartPtr> in_use) const {
  const std::unordered_set<PartPtr> spared(in_use.begin(), in_use.end());
  // Other threads may use the parts, so the times are copied before they are sorted.
  std::vector<std::pair<uint64_t, PartPtr>> idle;
  int64_t held = 0;
  for (PartPtr& part : living()) {
    held += part->rows.size() + kRowsPerPart;
    if (!spared.contains(part)) idle.emplace_back(part->last_use, std::move(part));
  }
  if (held <= rows) return;
  std::ranges::sort(idle);
  for (const auto& [last_use, part] : idle) {
    cache::remove(part->name);
    held -= part->rows.size() + kRowsPerPart;
    if (held <= rows) return;
  }
}

void PartList::add(std::span<const PartPtr> parts) const {
  // Of two threads that add at once, one may be lost. Its parts are listed when they are next used.
  std::vector<PartPtr> all = living();
  const size_t listed = all.size();
  all.insert(all.end(), parts.begin(), parts.end());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  if (all.size() == listed) return;
  cache::add(name_, std::make_shared<ListedParts>(all.begin(), all.end()),
             static_cast<int64_t>(all.size() * sizeof(ListedParts::value_type)));
}

}  // namespace bergy::rows
