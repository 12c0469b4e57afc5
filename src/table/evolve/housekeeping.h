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

/// Stages the removal from the metadata of the snapshots, branches and tags that no retention keeps.
/// `older_than_ms` is the age limit where a branch sets none. It deletes no file, and chooses again after
/// a lost race.
void expire_snapshots(Transaction& transaction, int64_t older_than_ms);

/// The updates of that. `retain_last` stands in for the table's `history.expire.min-snapshots-to-keep`.
MetadataUpdates choose_expired(const format::TableMetadata& metadata, int64_t older_than_ms,
                               std::optional<int32_t> retain_last, int64_t now);

}  // namespace bergy::table
