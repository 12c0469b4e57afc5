// Has scans give the fields that a query takes from variants, so that the variants need not be read whole.
#pragma once

#include <duckdb/planner/logical_operator.hpp>

namespace bergy::sql {

/// Changes a plan that is bound and not yet optimised. `v.a` becomes a column of the scan.
///
/// Where it is cast to a plain type, or compared with constants of one, it becomes two: the values that
/// surely mean the same in that type, and the others, still as variants. The others go through the query's
/// own expression, so every answer and every error stays.
void read_variant_fields(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

}  // namespace bergy::sql
