#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/transaction.h"

namespace bergy::table {

/// Stages a snapshot of `main` in which these manifests are merged, by content and spec.
/// Entries are sorted by the partition fields at the positions `cluster_by`. It commits over any change that
/// keeps all the manifests.
void rewrite_manifests(Transaction& transaction, std::vector<std::string> manifest_paths,
                       std::vector<size_t> cluster_by = {});

/// The updates that remove the snapshots, branches and tags that no retention keeps. `older_than_ms` is the
/// age limit where a branch sets none. `retain_last` stands in for `history.expire.min-snapshots-to-keep`.
MetadataUpdates choose_expired(const format::TableMetadata& metadata, int64_t older_than_ms,
                               std::optional<int32_t> retain_last, int64_t now);

}  // namespace bergy::table
