// A run of maintenance as `bergy serve` sends and logs it.
#pragma once

#include "base/json.h"
#include "bergy/tools/maintenance_runs.h"

namespace bergy::catalog::rest {

/// Into an object that is open.
void write_members(JsonWriter& out, const MaintenanceRun& run);
MaintenanceRun run_from_json(Json json);

}  // namespace bergy::catalog::rest
