#include "maintain/move/kept_history.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"
#include "format/metadata/snapshot_index.h"
#include "table/erasures.h"

namespace bergy::maintain {
namespace {

/// For schemas, partition specs and sort orders. A source that has removed one may use its id again.
template <typename Part>
void keep_parts(std::vector<Part>& next, const std::vector<Part>& earlier, int32_t Part::* id,
                const std::string& table) {
  for (const Part& part : earlier) {
    const auto same = std::ranges::find(next, part.*id, id);
    if (same == next.end()) {
      next.push_back(part);
    } else if (same->fields != part.fields) {
      throw InvalidInputError(formatted(
          "the older snapshots of {} have a schema, spec or sort order whose id now stands for another. "
          "To give them up, use `options.prune`",
          table));
    }
  }
  std::ranges::sort(next, {}, id);
}

/// Only if no state is missing between the two. Otherwise a time in the gap would get an older snapshot.
void keep_snapshot_log(std::vector<SnapshotLogEntry>& next, const std::vector<SnapshotLogEntry>& earlier) {
  if (next.empty()) return;
  const auto joint = std::ranges::find_if(earlier, [&](const SnapshotLogEntry& entry) {
    return entry.snapshot_id == next.front().snapshot_id && entry.timestamp_ms == next.front().timestamp_ms;
  });
  if (joint != earlier.end()) next.insert(next.begin(), earlier.begin(), joint);
}

}  // namespace

void require_not_behind(const TableState& source, const TableState& copy) {
  if (source.metadata->last_sequence_number >= copy.metadata->last_sequence_number) return;
  throw InvalidInputError(formatted(
      "the source {} is older than its copy. To give up the copy's newer commits, use `options.prune`",
      source.name));
}

void keep_history(TableMetadata& next, const TableState& copy) {
  const TableMetadata& earlier = *copy.metadata;
  std::vector<ListedSnapshot> kept = earlier.snapshots;
  std::erase_if(kept, [present = SnapshotIndex(next)](const auto& snapshot) {
    return present.contains(snapshot.id());
  });
  if (kept.empty()) return;
  keep_parts(next.schemas, earlier.schemas, &Schema::schema_id, copy.name);
  keep_parts(next.specs, earlier.specs, &PartitionSpec::spec_id, copy.name);
  keep_parts(next.sort_orders, earlier.sort_orders, &SortOrder::order_id, copy.name);
  next.last_column_id = std::max(next.last_column_id, earlier.last_column_id);
  next.last_partition_id = std::max(next.last_partition_id, earlier.last_partition_id);
  next.next_row_id = std::max(next.next_row_id, earlier.next_row_id);
  next.encryption_keys.insert(earlier.encryption_keys.begin(), earlier.encryption_keys.end());
  keep_snapshot_log(next.snapshot_log, earlier.snapshot_log);

  std::set<int64_t> ids;
  for (const ListedSnapshot& snapshot : kept) ids.insert(snapshot.id());
  for (const auto files : {&TableMetadata::statistics, &TableMetadata::partition_statistics}) {
    for (const StatisticsFile& file : earlier.*files) {
      if (ids.contains(file.snapshot_id) &&
          std::ranges::count(next.*files, file.snapshot_id, &StatisticsFile::snapshot_id) == 0)
        (next.*files).push_back(file);
    }
  }
  const int64_t erased_ms = table::last_erasure_ms(next.properties);
  if (std::ranges::any_of(kept, [&](const auto& snapshot) { return snapshot->timestamp_ms < erased_ms; })) {
    warn(formatted(
        "rows have been erased from the source of {}, whose older snapshots may still have them. To "
        "give those up, use `options.prune`, and then remove the copy's orphan files",
        copy.name));
  }
  next.snapshots.insert(next.snapshots.begin(), kept.begin(), kept.end());
  std::ranges::stable_sort(next.snapshots, {}, [](const ListedSnapshot& snapshot) {
    return std::pair(snapshot->sequence_number, snapshot->timestamp_ms);
  });
}

}  // namespace bergy::maintain
