#include "table/commit/snapshots/last_write.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"

namespace bergy::table {
namespace {

/// In a summary it has the time, the id and the operation. As a property it begins with the id of the
/// snapshot that it holds for, so that it says nothing of later ones.
constexpr const char* kLastWriteKey = "bergy.last-write";

bool is_write(const Snapshot& snapshot) {
  return snapshot.operation != "replace" && !snapshot.summary.contains(kUpkeepSummaryKey);
}

std::string note_of(const LastWrite& write) {
  return formatted("{} {} {}", write.time_ms, write.snapshot_id, write.operation);
}

std::optional<LastWrite> parse_last_write(std::string_view note) {
  const std::vector<std::string> words = split(note, ' ');
  if (words.size() != 3) return std::nullopt;
  const std::optional<int64_t> time_ms = parse_integer(words[0]);
  const std::optional<int64_t> id = parse_integer(words[1]);
  if (!time_ms || !id || *time_ms < 0) return std::nullopt;
  return LastWrite{*time_ms, *id, words[2]};
}

std::optional<LastWrite> noted_last_write(const TableMetadata& metadata, const Snapshot& snapshot) {
  const std::string property = string_property(metadata.properties, kLastWriteKey, "");
  const std::string start = formatted("{} ", snapshot.snapshot_id);
  return parse_last_write(property.starts_with(start) ? property.substr(start.size())
                                                      : string_property(snapshot.summary, kLastWriteKey, ""));
}

}  // namespace

std::optional<LastWrite> last_write_of(const TableMetadata& metadata, const Snapshot* head) {
  std::optional<LastWrite> last;
  if (head == nullptr) return last;
  for (const Snapshot* snapshot : metadata.ancestry(head->snapshot_id)) {
    last = LastWrite{snapshot->timestamp_ms, snapshot->snapshot_id, snapshot->operation};
    if (is_write(*snapshot)) break;
    if (std::optional<LastWrite> noted = noted_last_write(metadata, *snapshot)) return noted;
  }
  return last;
}

void inherit_last_write(const TableMetadata& metadata, const Snapshot* parent, Snapshot& snapshot) {
  if (is_write(snapshot)) return;
  if (const std::optional<LastWrite> last = last_write_of(metadata, parent))
    snapshot.summary[kLastWriteKey] = note_of(*last);
}

void keep_last_write(const TableMetadata& metadata, MetadataUpdates& updates) {
  const Snapshot* head = metadata.current_snapshot();
  if (head == nullptr || is_write(*head) || updates.empty()) return;
  const TableMetadata after = apply_updates(&metadata, updates);
  const std::optional<LastWrite> last = last_write_of(metadata, head);
  if (!last || last == last_write_of(after, after.current_snapshot())) return;
  updates.emplace_back(update::SetProperties{
      Properties{{kLastWriteKey, formatted("{} {}", head->snapshot_id, note_of(*last))}}});
}

}  // namespace bergy::table
