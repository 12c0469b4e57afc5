// Prints variants as JSON and as text, in place of DuckDB's own casts.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// Replaces the casts from VARIANT to JSON and to VARCHAR, which every output format uses. DuckDB's first
/// writes `.5` and `NaN`, which are not JSON, and `null` for NULL. Its second goes through a struct, so it
/// drops the keys of an object if the first is empty, and fails if two differ only in letter case.
void add_variant_text_casts(duckdb::DBConfig& config);

}  // namespace bergy::sql
