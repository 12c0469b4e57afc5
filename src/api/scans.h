#pragma once

#include <string_view>

#include "bergy/scan.h"
#include "table/table_state.h"

namespace bergy::api {

/// Picks the snapshot and binds the names. Throws InvalidInputError or NotFoundError.
Scan make_scan(table::TableState table, const ScanOptions& options);

BatchStream read_changelog(const table::TableState& table, const ChangelogOptions& options);
/// `name` is `snapshots`, `files` and so on. Throws NotFoundError, listing the names.
BatchStream read_metadata_table(const table::TableState& table, std::string_view name);

}  // namespace bergy::api
