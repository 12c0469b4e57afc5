// Decodes a manifest entry by entry, filling in the ids and sequence numbers that they inherit.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "bergy/spec/manifests.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// Calls `visit` for each entry in order, deleted ones too, with inherited ids and numbers filled in.
/// The entry is reused for the next call, so copy or move from it.
/// Throws CorruptFileError, naming the manifest, also if it has fewer entries than its list recorded.
void read_manifest(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& metadata,
                   const ManifestReadOptions& options, const std::function<void(ManifestEntry&)>& visit);

/// A place in a manifest, with all that is needed to read on from there.
struct EntryPosition {
  int64_t index = 0;
  /// The row id that the next file without one of its own inherits.
  std::optional<int64_t> next_row_id;
};

struct EntrySpan {
  static constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

  EntryPosition first;
  int64_t end = kToTheEnd;
};

using VisitAtPosition = std::function<void(ManifestEntry&, const EntryPosition&)>;

/// As `read_manifest`, for some of the entries. The blocks that hold none of them are not inflated.
void read_manifest_span(std::string_view bytes, const ManifestFile& manifest, const TableMetadata& metadata,
                        const ManifestReadOptions& options, const EntrySpan& span,
                        const VisitAtPosition& visit);

/// The list entry for a manifest that a version 1 snapshot names directly.
ManifestFile describe_manifest(std::string_view bytes, std::string path, int64_t snapshot_id);

}  // namespace bergy
