// Chooses the snapshot and schema that a read sees.
#include "bergy/engine/planning.h"

#include <ranges>
#include <utility>
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "table/erasures.h"
#include "table/read_log.h"
#include "table/scan/read_rules.h"

namespace bergy {
namespace {

constexpr size_t kMaxRefsShown = 20;

/// A job that follows the table has to learn that no snapshot will bring it up to date.
std::string word_of_erasure(const TableMetadata& metadata) {
  const int64_t erased_ms = table::last_erasure_ms(metadata.properties);
  if (erased_ms == 0) return "";
  return formatted(
      ". An erasure at {} dropped the history before it; to go on from there, read the whole "
      "table again",
      describe_time(erased_ms));
}

const Snapshot& by_id(const TableState& table, int64_t snapshot_id) {
  if (const Snapshot* snapshot = table.metadata->find_snapshot(snapshot_id)) return *snapshot;
  throw NotFoundError(
      formatted("{} has no snapshot {}. Its metadata table `snapshots` lists those that it has{}", table.name,
                snapshot_id, word_of_erasure(*table.metadata)));
}

// By the log, not by the snapshots' own times, which say nothing of rollbacks.
const Snapshot& by_time(const TableState& table, int64_t timestamp_ms) {
  const std::vector<SnapshotLogEntry>& log = table.metadata->snapshot_log;
  for (auto entry = log.rbegin(); entry != log.rend(); ++entry) {
    if (entry->timestamp_ms <= timestamp_ms) return by_id(table, entry->snapshot_id);
  }
  throw NotFoundError(formatted(
      "{} had no snapshot at {}: {}{}", table.name, describe_time(timestamp_ms),
      log.empty() ? "its history is empty" : "its history starts at " + describe_time(log[0].timestamp_ms),
      word_of_erasure(*table.metadata)));
}

[[noreturn]] void refuse_ref(const TableState& table, const std::string& ref) {
  std::vector<std::string> names;
  for (const auto& entry : table.metadata->refs) names.push_back(entry.first);
  if (names.size() > kMaxRefsShown) {
    names.resize(kMaxRefsShown);
    names.emplace_back("...");
  }
  throw NotFoundError(formatted("{} has no branch or tag '{}'; it has {}", table.name, ref,
                                names.empty() ? "none" : join(names, ", ")));
}

}  // namespace

SelectedSnapshot select_snapshot(const TableState& table, const SnapshotSelector& selector) {
  const TableMetadata& metadata = *table.metadata;
  const auto as_written = [&](const Snapshot& snapshot) {
    return SelectedSnapshot{&snapshot,
                            &metadata.schema(snapshot.schema_id.value_or(metadata.current_schema_id))};
  };
  if ((selector.snapshot_id ? 1 : 0) + (selector.as_of_timestamp_ms ? 1 : 0) + (selector.ref ? 1 : 0) > 1) {
    throw InvalidInputError("choose a snapshot by only one of id, time, and branch or tag");
  }
  if (selector.snapshot_id) return as_written(by_id(table, *selector.snapshot_id));
  if (selector.as_of_timestamp_ms) {
    SelectedSnapshot selected = as_written(by_time(table, *selector.as_of_timestamp_ms));
    // A time such as `now()` means the present rows.
    if (selected.snapshot == metadata.current_snapshot()) selected.ref = kMainBranch;
    return selected;
  }
  if (!selector.ref || *selector.ref == kMainBranch)
    return {metadata.current_snapshot(), &metadata.schema(), std::string(kMainBranch)};

  const auto ref = metadata.refs.find(*selector.ref);
  if (ref == metadata.refs.end()) refuse_ref(table, *selector.ref);
  const Snapshot& snapshot = by_id(table, ref->second.snapshot_id);
  return {&snapshot, ref->second.is_tag ? as_written(snapshot).schema : &metadata.schema(), ref->first};
}

// It goes by the log, since a snapshot that is made on a branch reaches the table only when it is published.
std::optional<int64_t> snapshot_id_at(const TableState& table, int64_t timestamp_ms) {
  const TableMetadata& metadata = *table.metadata;
  for (const SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    if (entry.timestamp_ms <= timestamp_ms) return entry.snapshot_id;
  }
  if (metadata.current_snapshot() == nullptr) return std::nullopt;
  const Snapshot& oldest = *metadata.ancestry(metadata.current_snapshot()->snapshot_id).back();
  // Expiry cuts the log short. Each snapshot takes a sequence number, so they tell if none has expired.
  const bool is_log_whole = std::cmp_equal(metadata.last_sequence_number, metadata.snapshots.size());
  if (!oldest.parent_snapshot_id && (is_log_whole || timestamp_ms < oldest.timestamp_ms)) return std::nullopt;
  throw InvalidInputError(
      formatted("the history of {} no longer reaches back to {}, so changes could be missed; name a "
                "snapshot, or leave the time out",
                table.name, describe_time(timestamp_ms)));
}

SnapshotSelector version_named(const TableMetadata& metadata, const std::string& text) {
  const std::optional<int64_t> id = parse_integer(text);
  if (id && !metadata.refs.contains(text)) return {.snapshot_id = id};
  return {.ref = text};
}

void note_read(const TableState& table, const SelectedSnapshot& selected, const Filter& filter) {
  if (table.rules) table.rules->require_readable();
  if (!table.reads) return;
  table.reads->add({selected.ref,
                    selected.ref.empty() ? std::optional(selected.snapshot->snapshot_id) : std::nullopt,
                    filter});
}

}  // namespace bergy
