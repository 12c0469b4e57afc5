// Stages one change of a source in its table: the columns, the rows, and the branch of a first copy.
#pragma once

#include <string>

#include "bergy/engine/sync_source.h"
#include "bergy/progress.h"
#include "bergy/transaction.h"

namespace bergy::syncing {

/// Makes one snapshot, which has the `position`.
void stage_change(Transaction& transaction, const TableChange& change, const std::string& sync_name,
                  ProgressValue position, std::optional<int64_t> source_time_ms);

}  // namespace bergy::syncing
