// Knows which of the records that are read again have been set aside before.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "bergy/engine/stream_records.h"
#include "bergy/sync.h"
#include "sync/kafka/position.h"

namespace bergy::syncing::kafka {

/// Whether a record fits can depend on the others of its batch, which decide the types of new columns. One is
/// read again if there was no table yet to keep the offsets, or if only the table of rejects had its commit.
class EarlierRejects {
 public:
  EarlierRejects() = default;
  /// Those in the table of rejects that are at `from` or later.
  EarlierRejects(const Catalog& catalog, const SyncOptions& options, const std::string& topic,
                 const Offsets& from);

  /// It goes by the offset alone, so it may be true of another table's record.
  bool may_have(const StreamRecord& record) const {
    return places_.contains({record.partition, record.offset});
  }

 private:
  std::set<std::pair<int64_t, int64_t>> places_;
};

}  // namespace bergy::syncing::kafka
