// Numbers the distinct values of a Parquet column chunk.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "data/write/pieces.h"

namespace bergy::data {

/// A hash table of keys that are 64 or 128 bits wide.
template <typename Key>
class ValueDictionary {
 public:
  struct Entry {
    Key key = 0;
    uint32_t index = kAbsent;
    /// For the caller.
    uint32_t last_page = 0;
  };

  uint32_t size() const { return size_; }

  /// The key's entry, until the next call. Where keys stand for longer values, `is_same(index)` tells whether
  /// an entry with this key has the value too. `on_new()` is called if there is no such entry yet.
  template <typename IsSame, typename OnNew>
  [[gnu::always_inline]] Entry& find(Key key, IsSame is_same, OnNew on_new) {
    for (size_t slot = home_of(key);; slot = (slot + 1) & (entries_.size() - 1)) {
      Entry& entry = entries_[slot];
      if (entry.index == kAbsent) break;
      if (entry.key == key && is_same(entry.index)) return entry;
    }
    on_new();
    return add(key);
  }

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;
  static constexpr uint32_t kFewEntries = 4096;
  static constexpr int kFirstBits = 6;

  size_t home_of(Key key) const {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    auto word = static_cast<uint64_t>(key);
    if constexpr (sizeof key > sizeof word) word += static_cast<uint64_t>(key >> 64) * 0xc2b2ae3d27d4eb4f;
    return ((word ^ (word >> 32)) * kOdd) >> shift_;
  }

  Entry& place(const Entry& entry) {
    size_t slot = home_of(entry.key);
    while (entries_[slot].index != kAbsent) slot = (slot + 1) & (entries_.size() - 1);
    return entries_[slot] = entry;
  }

  [[gnu::noinline]] Entry& add(Key key) {
    // Small tables stay sparse, since a second probe is a branch that cannot be predicted.
    if (size_t{size_} * (size_ < kFewEntries ? 4 : 2) >= entries_.size()) grow();
    return place({.key = key, .index = size_++});
  }

  void grow() {
    --shift_;
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(entries_.size() * 2))) {
      if (entry.index != kAbsent) place(entry);
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(size_t{1} << kFirstBits);
  int shift_ = 64 - kFirstBits;
  uint32_t size_ = 0;
};

}  // namespace bergy::data
