// Carries out the steps of a table's upkeep as its policies say: one of them, or all in a safe order.
#pragma once

#include "bergy/tools/maintain.h"
#include "maintain/survey.h"

namespace bergy::maintain {

enum class Remedy : uint8_t {
  kRemoveOldMetadata,
  kExpireRows,
  kConvertEqualityDeletes,
  kMergeSmallFiles,
  kRewriteDataFiles,
  kSortOverlappingFiles,
  kRewritePositionDeleteFiles,
  kMergeSmallManifests,
  kRewriteManifests,
  kRefreshStatistics,
  kTagDays,
  kExpireSnapshots,
  kRemoveOrphanFiles,
};

/// Such as `merge_small_files`.
std::string_view procedure_of(Remedy remedy);
/// Whether it moves `main`, which can fail a writer that began before.
bool adds_snapshot(Remedy remedy);

/// Gives what it did, which is nothing if there was nothing to do. Unless it `applies`, that is an estimate.
/// The two merges make no estimate.
std::vector<UpkeepStep> carry_out(Remedy remedy, Survey& survey, bool applies = true);

std::vector<UpkeepStep> maintain_table(const Job& job, const UpkeepOptions& options);

}  // namespace bergy::maintain
