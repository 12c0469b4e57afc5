// Holds copies of some records until they are read.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "bergy/engine/stream_records.h"

namespace bergy::ingest {

/// Small enough to stay in the processor's cache, and for a batch of a very wide table.
class RecordChunk {
 public:
  RecordChunk() = default;
  RecordChunk(RecordChunk&&) = default;
  RecordChunk& operator=(RecordChunk&&) = default;

  const std::vector<StreamRecord>& records() const { return records_; }

  bool has_room_for(const StreamRecord& record) const {
    return records_.empty() ||
           (records_.size() < kMostRecords && bytes_.size() + size_of(record) <= bytes_.capacity());
  }

  /// It must have room, since the records point into its bytes.
  void add(const StreamRecord& record) {
    if (records_.empty()) bytes_.reserve(std::max(kBytes, size_of(record)));
    StreamRecord& added = records_.emplace_back(record);
    keep(added.key);
    keep(added.value);
  }

  void clear() {
    records_.clear();
    bytes_.clear();
  }

 private:
  static constexpr size_t kMostRecords = 8192;
  static constexpr size_t kBytes = size_t{1} << 20;

  static size_t size_of(const StreamRecord& record) {
    return (record.key ? record.key->size() : 0) + (record.value ? record.value->size() : 0);
  }

  void keep(std::optional<std::string_view>& part) {
    if (!part) return;
    const size_t start = bytes_.size();
    bytes_.insert(bytes_.end(), part->begin(), part->end());
    part = std::string_view(bytes_.data() + start, part->size());
  }

  std::vector<char> bytes_;
  std::vector<StreamRecord> records_;
};

}  // namespace bergy::ingest
