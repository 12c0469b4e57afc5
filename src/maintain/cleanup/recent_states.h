// Finds the snapshots that were current not long ago, so that clean-up spares them.
#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "maintain/job.h"

// A state is wanted for as long as someone may read it or go back to it. That counts from when it stopped
// being current, however long before it was made.
namespace bergy::maintain {

/// Of the versions in the metadata log that were current at or after `since_ms`, visits enough to show every
/// snapshot and every ref that the table has lost since. Those that are gone or damaged are left out.
void for_each_version_since(const Job& job, const TableState& table, int64_t since_ms,
                            const std::function<void(const TableState& version, int64_t replaced_ms)>& visit);

/// The snapshots that a branch or tag pointed to within the last `age_ms`, or within the branch's own limit.
std::set<int64_t> recently_current(const Job& job, const TableState& table, int64_t age_ms, int64_t now);

}  // namespace bergy::maintain
