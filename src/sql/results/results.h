// Hands the rows of a query, a SHOW or a procedure to the caller's handler.
#pragma once

#include <vector>

#include "bergy/types.h"
#include "sql/session/session.h"

namespace duckdb {
class ClientContext;
class DataChunk;
class QueryResult;
}  // namespace duckdb

namespace bergy::sql {

/// The result of SHOW or of a procedure, whose columns are strings, longs or booleans.
struct ResultTable {
  std::vector<Field> columns;
  std::vector<std::vector<Value>> rows;
  /// In place of both, for EXPLAIN of a write.
  std::string plan;
};

/// Null after the last.
std::unique_ptr<duckdb::DataChunk> fetch_chunk(duckdb::QueryResult& result);

void deliver(const ResultTable& table, ResultHandler& handler);
/// Does not call the handler for a statement that has no result.
void deliver(duckdb::ClientContext& context, duckdb::QueryResult& result, ResultHandler& handler);

}  // namespace bergy::sql
