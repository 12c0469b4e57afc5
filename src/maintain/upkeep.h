// Decides which upkeep a table is worth, and carries it out in a safe order.
#pragma once

#include "bergy/tools/maintain.h"
#include "maintain/job.h"

namespace bergy::maintain {

std::vector<UpkeepStep> maintain_table(const Job& job, const UpkeepOptions& options);

}  // namespace bergy::maintain
