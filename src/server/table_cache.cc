#include "server/table_cache.h"

#include "base/files/paths.h"
#include "server/access/crypto.h"

namespace bergy::server {

CachedTablePtr TableCache::known(const Identifier& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : found->second;
}

CachedTablePtr TableCache::load(const Identifier& name) {
  CachedTablePtr last = known(name);
  // Where looking costs nothing, a file that has been removed is noticed.
  if (last && is_local(last->state.metadata_location) &&
      !last->state.io->exists(last->state.metadata_location))
    last = nullptr;
  std::optional<TableState> current = catalog_.find_table(name, last ? &last->state : nullptr);
  if (!current) return nullptr;
  return last && current->metadata == last->state.metadata ? last : remember(name, std::move(*current));
}

CachedTablePtr TableCache::guess(const Identifier& name) {
  CachedTablePtr last = known(name);
  return last ? last : load(name);
}

CachedTablePtr TableCache::remember(const Identifier& name, TableState state) {
  constexpr size_t kMostJsonBytes = 64 << 20;
  const auto table = std::make_shared<CachedTable>(std::move(state));
  table->metadata_json = to_json(*table->state.metadata);
  table->etag = sha256_text(table->state.metadata_location);

  const std::scoped_lock lock(mutex_);
  while (bytes_ > kMostJsonBytes) {
    // The neighbour in name order is as good a victim as a random one.
    auto victim = tables_.upper_bound(name);
    if (victim == tables_.end()) victim = tables_.begin();
    bytes_ -= victim->second->metadata_json.size();
    tables_.erase(victim);
  }
  CachedTablePtr& slot = tables_[name];
  bytes_ += table->metadata_json.size() - (slot ? slot->metadata_json.size() : 0);
  return slot = table;
}

std::mutex& TableCache::turn_for(const Identifier& name) {
  return turns_[std::hash<std::string>()(name.to_string()) % turns_.size()];
}

}  // namespace bergy::server
