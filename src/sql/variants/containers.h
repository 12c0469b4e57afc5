// Casts structs, lists and maps to variants and back, where DuckDB's own casts would change a value.
#pragma once

#include <duckdb/function/cast/cast_function_set.hpp>

namespace bergy::sql {

/// DuckDB takes a variant inside a container from the wrong row unless the rows before it are all there, and
/// drops the zone of nanoseconds. The way to a variant keeps that, and the way back keeps it or refuses.
void add_variant_container_casts(duckdb::CastFunctionSet& casts);

}  // namespace bergy::sql
