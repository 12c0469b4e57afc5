// A catalog in memory whose swaps a test can watch, fail and delay.
#pragma once

#include <mutex>

#include "support/memory_metastore.h"

namespace bergy::test {

class FaultyMetastore final : public MemoryMetastore {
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
    return MemoryMetastore::find(name);
  }

  void swap(std::span<const PointerSwap> swaps) override {
    const Fault fault = on_swap ? on_swap() : Fault::kNone;
    const std::scoped_lock lock(mutex_);
    try_swap(std::exchange(late_, {}));
    if (fault == Fault::kRefused) throw IoError("the catalog is out of service");
    if (fault == Fault::kLateRequest) late_.assign(swaps.begin(), swaps.end());
    if (fault == Fault::kNone || fault == Fault::kLostReply) MemoryMetastore::swap(swaps);
    is_silent_ = fault != Fault::kNone;
    if (is_silent_) throw CommitUnknownError("the catalog did not answer");
  }

  bool swaps_several() const override { return is_atomic_; }

  /// Called before each swap, and may itself commit.
  std::function<Fault()> on_swap;

 private:
  bool is_atomic_;
  std::mutex mutex_;
  std::vector<PointerSwap> late_;
  bool is_silent_ = false;
};

}  // namespace bergy::test
