// Opens a metadata table, such as `snapshots` or `files`, by its name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/engine/planning.h"
#include "bergy/engine/scans.h"
#include "rows/read/table_reader.h"

namespace bergy::rows {

/// A table about the table, with Spark's columns. No file is read before the first batch is pulled.
/// `snapshot` matters to those that describe one snapshot. Throws NotFoundError, listing the names.
RowStream open_metadata_table(const TableState& table, std::string_view name,
                              const SnapshotSelector& snapshot = {});

}  // namespace bergy::rows
