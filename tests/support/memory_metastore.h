// A catalog's pointers in memory, with only the methods that a Metastore must have.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "bergy/engine/metastore.h"

namespace bergy::test {

class MemoryMetastore : public Metastore {
 public:
  std::optional<CatalogEntry> find(const Identifier& name) override {
    const std::scoped_lock lock(mutex_);
    return entries_.contains(name) ? std::optional(entries_.at(name)) : std::nullopt;
  }

  std::vector<CatalogEntry> entries_in(const Namespace& parent) override {
    const std::scoped_lock lock(mutex_);
    std::vector<CatalogEntry> found;
    for (const auto& [name, entry] : entries_) {
      if (name.parent == parent) found.push_back(entry);
    }
    return found;
  }

  void swap(std::span<const PointerSwap> swaps) override {
    if (!try_swap(swaps)) throw StaleBaseError("another writer came first");
  }

  bool erase(const CatalogEntry& entry) override {
    const std::scoped_lock lock(mutex_);
    return is_current(entry) && entries_.erase(entry.name) > 0;
  }

 protected:
  /// All of them, or none.
  bool try_swap(std::span<const PointerSwap> swaps) {
    const std::scoped_lock lock(mutex_);
    if (!std::ranges::all_of(swaps, [&](const PointerSwap& swap) { return is_current(swap.from); }))
      return false;
    for (const PointerSwap& swap : swaps)
      entries_[swap.from.name] = {swap.from.name, swap.from.kind, swap.metadata_location};
    return true;
  }

 private:
  bool is_current(const CatalogEntry& entry) const {
    const auto found = entries_.find(entry.name);
    return entry.metadata_location == (found != entries_.end() ? found->second.metadata_location : "");
  }

  std::mutex mutex_;
  std::map<Identifier, CatalogEntry> entries_;
};

}  // namespace bergy::test
