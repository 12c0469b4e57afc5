// Stages a snapshot that lists the same files in merged, sorted manifests.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "table/transaction.h"

namespace bergy::table {

/// Stages a snapshot of `main` in which these manifests are merged, by content and spec.
/// Entries are sorted by the partition fields at the positions `cluster_by`. It commits over any change that
/// keeps all the manifests.
void rewrite_manifests(Transaction& transaction, std::vector<std::string> manifest_paths,
                       std::vector<size_t> cluster_by = {});

}  // namespace bergy::table
