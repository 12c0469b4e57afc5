// Gives refs a snapshot in fresh manifests, which keep no trace of the files left out.
#pragma once

#include <vector>

#include "bergy/spec/manifests.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// A snapshot whose manifests are all new, and say nothing of any file that is left out.
struct FreshSnapshot {
  /// All point to one snapshot.
  std::vector<std::string> refs;
  std::vector<ManifestEntry> kept;
  /// The transaction takes them over.
  std::vector<DataFile> added;
  int32_t schema_id = 0;
  std::string description;
};

/// Stages a snapshot with these files, and points the refs to it.
void stage_fresh_snapshot(table::Transaction& transaction, FreshSnapshot fresh);

/// Stages a step that fails the transaction if another writer has changed the snapshots or refs since `base`.
void require_same_history(table::Transaction& transaction, const TableState& base);

}  // namespace bergy::maintain
