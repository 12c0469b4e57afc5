// Chooses the snapshots, branches and tags that have outlived their retention.
#pragma once

#include <cstdint>
#include <optional>

#include "bergy/spec/table_metadata.h"
#include "table/commit/updates/metadata_update.h"

namespace bergy::table {

/// The updates that remove the snapshots, branches and tags that no retention keeps. `older_than_ms` is the
/// age limit where a branch sets none. `retain_last` stands in for `history.expire.min-snapshots-to-keep`.
MetadataUpdates choose_expired(const TableMetadata& metadata, int64_t older_than_ms,
                               std::optional<int32_t> retain_last, int64_t now);

}  // namespace bergy::table
