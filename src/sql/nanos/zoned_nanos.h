// Gives SQL the type TIMESTAMPTZ_NS, which DuckDB lacks.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/logical_operator.hpp>

// To DuckDB it is a TIMESTAMP_NS in UTC under another name. Each cast and function here hands the
// microseconds to that of TIMESTAMPTZ, which knows the session's zone and calendar, and puts the nanoseconds
// back after it. Every other function of a TIMESTAMPTZ takes it through the implicit cast.
namespace bergy::sql {

/// Call both once, when the database has its extensions. The cast from text is in values/time_casts.h.
void add_zoned_nanos_casts(duckdb::DatabaseInstance& database);
void add_zoned_nanos_functions(duckdb::DatabaseInstance& database);

/// If the expression casts another kind of time to TIMESTAMPTZ_NS, one beyond its years then gives an
/// infinity and no error. That is right for a comparison, as with the date 9999-12-31.
void saturate_cast_to_zoned_nanos(duckdb::ClientContext& context, duckdb::Expression& expression);

/// Whether it is a cast to or from TIMESTAMPTZ_NS, which DuckDB's optimiser would take for one of
/// TIMESTAMP_NS.
bool casts_zoned_nanos(const duckdb::Expression& expression);

}  // namespace bergy::sql
