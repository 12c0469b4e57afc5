// `deliver`, for a handler that takes CellFormat::kArrow.
#pragma once

#include "sql/results/results.h"

namespace bergy::sql {

void deliver_arrow(const ResultTable& table, ResultHandler& handler);
void deliver_arrow(duckdb::ClientContext& context, duckdb::QueryResult& result, ResultHandler& handler);

}  // namespace bergy::sql
