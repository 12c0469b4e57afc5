// Reads one manifest on several threads, each taking the next run of its entries.
#pragma once

#include <functional>

#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"

namespace bergy::table {

using VisitEntry = std::function<void(ManifestEntry&)>;

/// As `for_each_entry`. `begin_run` is called for one run at a time, in their order, and gives what visits
/// that run's entries, on any thread. PyIceberg puts all the files of a commit in one manifest, however many.
void for_each_run_of_entries(const TableState& table, const ManifestFile& manifest,
                             const ManifestReadOptions& options,
                             const std::function<VisitEntry()>& begin_run);

}  // namespace bergy::table
