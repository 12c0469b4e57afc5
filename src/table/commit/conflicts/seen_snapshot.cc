#include "table/commit/conflicts/seen_snapshot.h"

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::table {
namespace {

std::optional<int64_t> committed_base_of(const Attempt& attempt, int64_t snapshot_id) {
  std::optional<int64_t> id = snapshot_id;
  while (id && attempt.is_staged(*id)) {
    const Snapshot* staged = attempt.table.metadata->find_snapshot(*id);
    if (staged == nullptr) break;
    id = staged->parent_snapshot_id;
  }
  return id;
}

}  // namespace

SeenSnapshot::SeenSnapshot(const Attempt& first, int64_t snapshot_id)
    : id_(snapshot_id), base_(committed_base_of(first, snapshot_id)) {}

int64_t SeenSnapshot::id_in(const Attempt& attempt) const {
  if (attempt.table.metadata->find_snapshot(id_) == nullptr)
    throw ConflictError(formatted("snapshot {} is gone", id_));
  const std::optional<int64_t> base = committed_base_of(attempt, id_);
  if (base == base_) return id_;
  throw ConflictError(
      formatted("it would name other rows than it saw, since its branch {}",
                base ? "has moved to " + describe_snapshot(*attempt.table.metadata, *base) : "was emptied"));
}

}  // namespace bergy::table
