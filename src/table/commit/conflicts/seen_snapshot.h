// Makes sure that the snapshot which a step points a ref at has the same rows at each attempt.
#pragma once

#include <optional>
#include <vector>

#include "table/commit/operation.h"

namespace bergy::table {

/// The snapshot that a step points a ref at, as the step first saw it. One that the transaction itself staged
/// keeps its id when it is applied again, but would then hold other writers' rows too.
class SeenSnapshot {
 public:
  SeenSnapshot(const Attempt& first, int64_t snapshot_id);

  /// Throws ConflictError if it is gone, or has other rows now.
  int64_t id_in(const Attempt& attempt) const;

 private:
  int64_t id_;
  /// Its newest ancestor that is committed, which may be itself.
  std::optional<int64_t> base_;
};

}  // namespace bergy::table
