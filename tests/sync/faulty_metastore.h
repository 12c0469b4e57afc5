// A catalog in memory whose swaps a test can watch, fail and delay.
#pragma once

#include <map>
#include <mutex>

#include "bergy/engine/metastore.h"

namespace bergy::test {

class FaultyMetastore final : public Metastore {
 public:
  enum class Fault : uint8_t {
    kNone,
    kRefused,
    /// In these three, the catalog is also silent when it is asked what has happened.
    kLostRequest,
    kLostReply,
    /// It lands just before the next swap.
    kLateRequest,
  };

  explicit FaultyMetastore(bool is_atomic) : is_atomic_(is_atomic) {}

  std::optional<CatalogEntry> find(const Identifier& name) override {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_silent_, false)) throw IoError("the catalog is silent");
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
    const Fault fault = on_swap ? on_swap() : Fault::kNone;
    const std::scoped_lock lock(mutex_);
    apply(std::exchange(late_, {}));
    if (fault == Fault::kRefused) throw IoError("the catalog is out of service");
    if (fault == Fault::kLateRequest) late_.assign(swaps.begin(), swaps.end());
    if ((fault == Fault::kNone || fault == Fault::kLostReply) && !apply(swaps))
      throw StaleBaseError("another writer came first");
    is_silent_ = fault != Fault::kNone;
    if (is_silent_) throw CommitUnknownError("the catalog did not answer");
  }

  bool erase(const CatalogEntry& entry) override {
    const std::scoped_lock lock(mutex_);
    return is_current(entry) && entries_.erase(entry.name) > 0;
  }

  bool swaps_several() const override { return is_atomic_; }

  /// Called before each swap, and may itself commit.
  std::function<Fault()> on_swap;

 private:
  bool is_current(const CatalogEntry& entry) const {
    const auto found = entries_.find(entry.name);
    return entry.metadata_location == (found != entries_.end() ? found->second.metadata_location : "");
  }

  bool apply(std::span<const PointerSwap> swaps) {
    if (!std::ranges::all_of(swaps, [&](const PointerSwap& swap) { return is_current(swap.from); }))
      return false;
    for (const PointerSwap& swap : swaps)
      entries_[swap.from.name] = {swap.from.name, swap.from.kind, swap.metadata_location};
    return true;
  }

  bool is_atomic_;
  std::mutex mutex_;
  std::map<Identifier, CatalogEntry> entries_;
  std::vector<PointerSwap> late_;
  bool is_silent_ = false;
};

}  // namespace bergy::test
