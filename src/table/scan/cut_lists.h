// Detects a manifest list that has lost its end but still parses.
#pragma once

#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"

namespace bergy::table {

/// For a manifest list that does not count its own entries. Cut between two Avro blocks, such a list still
/// parses, and would give fewer rows or bring deleted ones back.
///
/// Throws CorruptFileError if files that the snapshot must have are gone without a trace. Totals in the
/// summary that are too high only start the search, since some engines miscount them.
void check_list_is_whole(const TableState& table, const Snapshot& snapshot,
                         const std::vector<ManifestFile>& listed);

}  // namespace bergy::table
