// Finds the unqualified table names in a parsed query, so that they can be given a namespace.
#pragma once

#include <duckdb/parser/query_node.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include <functional>

namespace bergy::sql {

using TableRewriter = std::function<void(duckdb::BaseTableRef& table)>;

/// Calls `rewrite` for each table that has a name of one part, and is not a common table expression of the
/// query. The query's columns keep their names.
void rewrite_unqualified_tables(duckdb::QueryNode& query, const TableRewriter& rewrite);

}  // namespace bergy::sql
