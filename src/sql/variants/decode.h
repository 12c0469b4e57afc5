// Turns a stored variant into DuckDB's VARIANT, keeping the type of each value.
#pragma once

#include <duckdb.hpp>

#include <string_view>

namespace bergy::sql {

/// Sets a row of a flat VARIANT vector from Parquet's encoding, which must have passed `variant::validate`.
/// Each value keeps its type, so that VariantEncoder gives it back; DuckDB's own decoder turns binary and
/// decimals into other types. Throws UnsupportedError for a value that DuckDB would take for another.
///
/// DuckDB has no nanoseconds with a zone. They become TIMESTAMP_NS in UTC, with a copy that nothing refers
/// to: a TIMESTAMPTZ at the same offset, by which VariantEncoder knows them.
void decode_variant(std::string_view metadata, std::string_view value, duckdb::Vector& out,
                    duckdb::idx_t row);

}  // namespace bergy::sql
