// Reads and prints well-known text, in place of DuckDB's own code.
#pragma once

#include <duckdb.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include <string>
#include <string_view>

// DuckDB's reader stops at the end of the first shape, or of a MULTIPOINT in a collection, and takes `1.5.5`
// for two numbers. Its printer drops the last zero of an exponent.
namespace bergy::sql {

/// Little-endian WKB. Throws InvalidInputError unless all the text is one shape.
std::string parse_wkt(std::string_view text);

/// Replaces `st_astext` and the casts between text and shapes.
void add_wkt_conversions(duckdb::DatabaseInstance& database);

/// The same for a bound plan's casts of shapes whose type names a CRS, since no registered cast matches
/// those.
void replace_wkt_casts(duckdb::LogicalOperator& plan);

}  // namespace bergy::sql
