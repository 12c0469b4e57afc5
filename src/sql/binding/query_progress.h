// Passes on how far DuckDB has come with a query.
#pragma once

#include <duckdb.hpp>

#include "sql/session/session.h"

namespace bergy::sql {

/// Tells `progress` of the connection's queries that take a while, as the stage `kQueryStage`.
void report_query_progress(duckdb::ClientContext& context, decltype(SessionOptions::progress) progress);

}  // namespace bergy::sql
