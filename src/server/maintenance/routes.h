// Declares the routes for the tables' status and the runs of maintenance, and their part of /metrics.
#pragma once

#include "server/call.h"

namespace bergy::server {

std::vector<Route> maintenance_routes();

/// For Prometheus, of the tables that the caller may read.
std::string table_metrics(Call& call);

}  // namespace bergy::server
