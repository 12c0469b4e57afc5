// Remembers a branch's last commit that was no maintenance, also once that snapshot has expired.
//
// Each snapshot of bergy's maintenance repeats it in its summary, which outlasts anyone's expiry. Another
// engine's rewrite does not, so bergy's expiry then leaves a note among the table's properties.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "table/commit/updates/metadata_update.h"

namespace bergy::table {

/// The summary property that names the procedure, in a snapshot of maintenance.
inline constexpr std::string_view kUpkeepSummaryKey = "bergy.maintenance";

struct LastWrite {
  int64_t time_ms = 0;
  int64_t snapshot_id = 0;
  std::string operation;

  bool operator==(const LastWrite&) const = default;
};

/// Up to and with `head`, which may be null. If nothing tells of one, it is the oldest ancestor that is left.
std::optional<LastWrite> last_write_of(const TableMetadata& metadata, const Snapshot* head);

/// For a new child of `parent`. Does nothing unless it is one of maintenance.
void inherit_last_write(const TableMetadata& metadata, const Snapshot* parent, Snapshot& snapshot);

/// Adds to updates that remove snapshots the note that `main` then needs, if it needs one.
void keep_last_write(const TableMetadata& metadata, MetadataUpdates& updates);

}  // namespace bergy::table
