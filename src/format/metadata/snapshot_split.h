// Cuts the snapshots out of a metadata file's text, so that they need not all be decoded.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/spec/table_metadata.h"

namespace bergy {

struct SplitMetadata {
  /// Checked, but not decoded.
  std::vector<ListedSnapshot> snapshots;
  /// Empty, and left in `rest`, unless it comes after the snapshots.
  std::vector<SnapshotLogEntry> snapshot_log;
  /// The JSON with empty lists in their place. Not checked.
  std::string rest;
};

/// Takes the snapshots and their log, which are most of a large metadata file, out of its JSON. Gives nothing
/// unless each is in the form that bergy writes, so that decoding it cannot fail and its text may be written
/// back as it is.
std::optional<SplitMetadata> split_off_snapshots(const std::shared_ptr<std::string>& json);

}  // namespace bergy
