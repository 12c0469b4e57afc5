// Walks from a snapshot to the nearest ancestor that has a record of progress.
//
// Where another engine has expired the snapshots in between, the walk goes on in the earlier metadata files.
// Where those are gone too, a rollback may be hidden in the gap. Then each record that could lie beyond it
// is proven by a data file of its commit, or else marked as unproven.
#include "table/progress/lineage.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/error.h"
#include "table/commit/snapshots/summary.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table::progress {
namespace {

/// Reverts of reverts end sooner. Only damaged summaries go round in a circle.
constexpr int kDeepestReference = 100;

std::optional<int64_t> id_in(const Properties& summary, std::string_view key) {
  const std::optional<std::string> text = find_property(summary, key);
  return text ? parse_integer(*text) : std::nullopt;
}

bool may_imply_changes(const Snapshot& snapshot) {
  return snapshot.summary.contains(summary_keys::kIdempotencyKey) || snapshot_referred_to(snapshot.summary);
}

/// Version 1 has only times.
template <typename Commit>
auto order_of(const Commit& commit) {
  return std::pair(commit.sequence_number, commit.timestamp_ms);
}

/// Null if the file is gone or damaged.
std::shared_ptr<const TableMetadata> earlier_version(const TableState& table, const std::string& location) {
  try {
    return std::make_shared<TableMetadata>(parse_table_metadata(table.io->read_all(location), location));
  } catch (const NotFoundError&) {
    return nullptr;
  } catch (const CorruptFileError&) {
    return nullptr;
  }
}

/// The snapshots that added the files that this one lists. They are its ancestors.
std::set<int64_t> authors_of_files(const TableState& table, const Snapshot& snapshot) {
  std::set<int64_t> authors;
  for (const ManifestFile& manifest : load_manifests(table, snapshot)) {
    for_each_entry(table, manifest, {.stats_of = std::vector<int32_t>()},
                   [&](const ManifestEntry& entry) { authors.insert(entry.snapshot_id); });
  }
  return authors;
}

}  // namespace

struct Lineage::Trail {
  /// Where it ended, unless it broke off.
  std::optional<int64_t> record;
  /// A record that a snapshot on the way names, and that the table does not list.
  std::optional<int64_t> lost;
  /// The snapshots on the way that may have changed the record without saving it, newest first.
  std::vector<const Snapshot*> unsaved;
  const Snapshot* oldest = nullptr;
  /// The earlier metadata that those lie in.
  std::vector<std::shared_ptr<const TableMetadata>> versions;
};

std::vector<Change> Record::unsaved_changes() const {
  std::vector<Change> changes;
  for (const auto& [id, value] : unsaved) changes.push_back({.id = id, .after = value});
  return changes;
}

std::optional<int64_t> snapshot_referred_to(const Properties& summary) {
  const std::optional<int64_t> reverted = id_in(summary, summary_keys::kRevertedSnapshotId);
  return reverted ? reverted : id_in(summary, summary_keys::kSourceSnapshotId);
}

Lineage::Lineage(TableState table)
    : table_(std::move(table)), listing_(listing_of(*table_.metadata)), snapshots_(*table_.metadata) {}

RecordFile Lineage::open(int64_t snapshot_id) const {
  const auto listed = listing_.find(snapshot_id);
  if (listed == listing_.end()) {
    throw NotFoundError(
        formatted("the table's statistics no longer list the file of snapshot {}", snapshot_id));
  }
  return {table_, *listed->second};
}

std::optional<int64_t> Lineage::named_record(const Snapshot& snapshot) const {
  if (listing_.contains(snapshot.snapshot_id)) return snapshot.snapshot_id;
  const std::optional<int64_t> named = id_in(snapshot.summary, summary_keys::kProgress);
  return named && (named == kEmptyRecord || listing_.contains(*named)) ? named : std::nullopt;
}

void Lineage::follow(const SnapshotIndex& index, const Snapshot& from, Trail& trail) const {
  std::set<int64_t> seen;  // So that a cycle in damaged metadata ends.
  for (const Snapshot* at = &from; at != nullptr && seen.insert(at->snapshot_id).second;
       at = at->parent_snapshot_id ? index.find(*at->parent_snapshot_id) : nullptr) {
    trail.oldest = at;
    trail.record = named_record(*at);
    if (trail.record) return;
    // A name that was inherited may be outdated, by an expiry that raced it. Then an ancestor knows better.
    if (const std::optional<int64_t> named = id_in(at->summary, summary_keys::kProgress)) {
      trail.lost = named;
      if (named == at->snapshot_id) return;
    }
    if (may_imply_changes(*at)) trail.unsaved.push_back(at);
  }
}

void Lineage::follow_through_log(Trail& trail) const {
  std::optional<int64_t> parent = trail.oldest->parent_snapshot_id;
  const auto has_arrived = [&] {
    if (!trail.record && !trail.lost && parent && listing_.contains(*parent)) trail.record = parent;
    return trail.record || trail.lost;
  };
  for (const MetadataLogEntry& entry : table_.metadata->metadata_log | std::views::reverse) {
    if (has_arrived()) return;
    const auto version = earlier_version(table_, entry.metadata_file);
    if (!version) return;
    const SnapshotIndex index(*version);
    if (!parent) {
      // PyIceberg clears a parent that expires. Only a snapshot that never had one began the table anew.
      const Snapshot* earlier_self = index.find(trail.oldest->snapshot_id);
      if (earlier_self == nullptr) {
        trail.record = kEmptyRecord;
        return;
      }
      parent = earlier_self->parent_snapshot_id;
    }
    if (const Snapshot* next = parent ? index.find(*parent) : nullptr) {
      trail.versions.push_back(version);
      follow(index, *next, trail);
      parent = trail.oldest->parent_snapshot_id;
    }
  }
  has_arrived();
}

/// The records that the metadata does not show to be newer than the snapshot.
std::vector<int64_t> Lineage::records_before(const Snapshot& snapshot) const {
  std::vector<int64_t> ids;
  for (const int64_t id : listing_ | std::views::keys) {
    const Snapshot* other = snapshots_.find(id);
    if (other == nullptr || order_of(*other) <= order_of(snapshot)) ids.push_back(id);
  }
  return ids;
}

std::vector<Run> Lineage::possible_runs(const Snapshot& oldest, const Snapshot& newest) const {
  const std::vector<int64_t> ids = records_before(oldest);
  std::vector<RecordHeader> headers(ids.size());
  parallel_for_files(table_.metadata->location, ids.size(),
                     [&](size_t i) { headers[i] = open(ids[i]).header(); });
  std::erase_if(headers, [&](const RecordHeader& header) { return order_of(header) > order_of(oldest); });
  // Only the last of each line of records is asked about.
  std::set<int64_t> followed;
  for (const RecordHeader& header : headers) {
    followed.insert(header.previous);
    for (const Run& run : header.runs) {
      if (run.snapshot_id != header.snapshot_id) followed.insert(run.snapshot_id);
    }
  }
  std::erase_if(headers, [&](const RecordHeader& header) {
    return followed.contains(header.snapshot_id) || header.runs.empty();
  });
  if (headers.empty()) return {};
  std::ranges::sort(headers, std::greater(), order_of<RecordHeader>);

  const std::set<int64_t> ancestors = authors_of_files(table_, newest);
  std::vector<Run> runs;
  for (const RecordHeader& header : headers) {
    for (Run run : header.runs) {
      if (run.unproven_with == 0 && !ancestors.contains(header.snapshot_id))
        run.unproven_with = header.snapshot_id;
      runs.push_back(run);
    }
  }
  std::ranges::stable_partition(runs, [](const Run& run) { return run.unproven_with == 0; });
  return runs;
}

Record Lineage::record_at(const Snapshot* snapshot) const {
  if (snapshot == nullptr) return {};
  Trail trail;
  follow(snapshots_, *snapshot, trail);
  const Snapshot& oldest_kept = *trail.oldest;
  if (!trail.record && !trail.lost && !records_before(oldest_kept).empty()) follow_through_log(trail);

  Record record{.source = trail.record.value_or(kEmptyRecord)};
  if (record.source != kEmptyRecord) {
    record.runs = open(record.source).header().runs;
  } else if (!trail.record && trail.lost) {
    record.runs = {{.snapshot_id = *trail.lost, .unproven_with = *trail.lost}};
  } else if (!trail.record) {
    record.runs = possible_runs(*trail.oldest, oldest_kept);
  }
  for (const Snapshot* writer : trail.unsaved | std::views::reverse) {
    for (Change& change : changes_implied_by(writer->summary))
      record.unsaved.insert_or_assign(change.id, std::move(change.after));
  }
  return record;
}

std::optional<int64_t> Lineage::record_to_inherit(const Snapshot* parent) const {
  if (parent == nullptr) return listing_.empty() ? std::nullopt : std::optional(kEmptyRecord);
  Trail trail;
  follow(snapshots_, *parent, trail);
  if (!trail.unsaved.empty()) return std::nullopt;
  return trail.record ? trail.record : trail.lost;
}

std::vector<Change> Lineage::changes_of(int64_t snapshot_id, int depth) const {
  if (listing_.contains(snapshot_id)) {
    if (const RecordFile file = open(snapshot_id); file.header().has_changes) return file.changes();
  }
  const Snapshot* snapshot = snapshots_.find(snapshot_id);
  return snapshot != nullptr ? changes_implied_by(snapshot->summary, depth) : std::vector<Change>();
}

std::vector<Change> Lineage::changes_implied_by(const Properties& summary, int depth) const {
  std::vector<Change> changes;
  if (const std::optional<int64_t> other = snapshot_referred_to(summary); other && depth < kDeepestReference)
    changes = changes_of(*other, depth + 1);
  if (summary.contains(summary_keys::kRevertedSnapshotId)) {
    for (Change& change : changes) std::swap(change.before, change.after);
  }
  if (const std::optional<std::string> key = find_property(summary, summary_keys::kIdempotencyKey)) {
    const EntryId id = entry_id(EntryKind::kKey, *key);
    const auto place = std::ranges::lower_bound(changes, id, {}, &Change::id);
    if (place == changes.end() || place->id != id) changes.insert(place, {.id = id, .after = ""});
  }
  return changes;
}

}  // namespace bergy::table::progress
