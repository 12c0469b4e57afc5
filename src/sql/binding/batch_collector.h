// Sends a query's rows from DuckDB's threads to a writer, instead of into a result.
#pragma once

#include <duckdb.hpp>

#include "sql/engine.h"

namespace bergy::sql {

/// Opens the sink, and gives the operator that feeds it the planned query's rows in place of a result.
duckdb::PhysicalOperator& collect_batches(duckdb::ClientContext& context,
                                          duckdb::PreparedStatementData& query, const BatchSink& sink);

/// A query's columns as a new table would have them.
std::vector<Field> fields_of(const duckdb::vector<std::string>& names,
                             const duckdb::vector<duckdb::LogicalType>& types);

}  // namespace bergy::sql
