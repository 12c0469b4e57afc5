#include "storage/objects/metadata_cache.h"

#include <algorithm>
#include <cctype>

#include "base/files/paths.h"
#include "base/text.h"
#include "base/text_patterns.h"

namespace bergy {

bool MetadataCache::is_cacheable(std::string_view location) {
  const std::string_view name = file_name_of(location);
  const bool is_manifest =
      name.ends_with(".avro") && (name.starts_with("snap-") || name.find("-m") != std::string::npos);
  return (is_manifest || name.ends_with(".metadata.json")) && find_uuid(to_lower(name));
}

MetadataCache::Bytes MetadataCache::find(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_location_.find(location);
  if (found == by_location_.end()) return nullptr;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->second;
}

void MetadataCache::add(const std::string& location, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(*bytes) > budget_ || by_location_.contains(location)) return;
  used_ += std::ssize(*bytes);
  newest_first_.emplace_front(location, std::move(bytes));
  by_location_[newest_first_.front().first] = newest_first_.begin();
  while (used_ > budget_) erase(std::prev(newest_first_.end()));
}

void MetadataCache::forget(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_location_.find(location); found != by_location_.end()) erase(found->second);
}

void MetadataCache::erase(Entries::iterator entry) {
  used_ -= std::ssize(*entry->second);
  by_location_.erase(entry->first);
  newest_first_.erase(entry);
}

}  // namespace bergy
