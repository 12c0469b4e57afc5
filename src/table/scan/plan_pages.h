// Cuts a scan into pages, each of which can later be planned alone, in any process.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "bergy/engine/planning.h"
#include "format/manifests/manifest_reader.h"

namespace bergy::table {

/// A run of a scan's entries; by default all. A manifest is named by its place among those of the scan.
struct PlanPart {
  /// Of those manifests' paths. It shows whether the places still mean the same.
  std::optional<uint32_t> checksum;
  size_t first_manifest = 0;
  EntryPosition first_entry;
  size_t last_manifest = std::numeric_limits<int32_t>::max();
  /// In the last manifest.
  int64_t end_entry = EntrySpan::kToTheEnd;
  /// Where the run's delete files are, by manifest. Anywhere, if absent.
  std::optional<std::map<size_t, EntrySpan>> deletes;
};

struct PageLimits {
  size_t tasks = 0;
  /// A page's tasks weigh at most `bytes`, unless it has only one. A task weighs `bytes_per_task`, and its
  /// path and its references to deletes.
  size_t bytes = 0;
  size_t bytes_per_task = 0;
  /// How many later pages to find in one call.
  size_t pages = 0;
};

struct PlanPage {
  std::vector<ScanTask> tasks;
  /// The rest of the part, in order. Each is one page, but the last is more if `PageLimits::pages` ran out.
  std::vector<PlanPart> later;
};

/// Plans the first page of a part. It reads the manifest list, and inflates only the part's own entries.
/// Beside the part's delete files, it holds a few manifests' entries at a time.
/// Throws ConflictError if the part is not one of this scan, as after the snapshot's files were rewritten.
PlanPage plan_page(const TableState& table, const PlanRequest& request, const PlanPart& part,
                   const PageLimits& limits);

}  // namespace bergy::table
