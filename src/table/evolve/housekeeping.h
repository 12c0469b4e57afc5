#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/transaction.h"

namespace bergy::table {

/// Stages a snapshot of `main` in which these manifests are merged, by content and spec.
/// It commits over any change that keeps them all.
void rewrite_manifests(Transaction& transaction, std::vector<std::string> manifest_paths);

/// Stages the removal from the metadata of the snapshots, branches and tags that no retention keeps.
/// `older_than_ms` is the age limit where a branch sets none. It deletes no file, and chooses again after
/// a lost race.
void expire_snapshots(Transaction& transaction, int64_t older_than_ms);

}  // namespace bergy::table
