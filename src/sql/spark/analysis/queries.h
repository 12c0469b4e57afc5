// Rewrites queries and their tables. Every name is resolved here, by Spark's rules, and DuckDB gets names
// that can mean only one thing: `__t1.c0` for the first column of a subquery.
#pragma once

#include <duckdb/parser/query_node/list.hpp>
#include <duckdb/parser/tableref/list.hpp>

#include "sql/spark/analysis/analyzer.h"

namespace bergy::sql::spark {

using QueryNode = duckdb::unique_ptr<duckdb::QueryNode>;
using TableNode = duckdb::unique_ptr<duckdb::TableRef>;
using NamedTypes = duckdb::child_list_t<LogicalType>;

struct Query {
  /// Its columns are called `c0`, `c1` and so on.
  QueryNode node;
  NamedTypes columns;
};

struct Relation {
  TableNode node;
  std::vector<Column> columns;

  /// Those that `*` stands for.
  Arguments values() const;
};

// queries.cc
/// `outer` has the columns of the queries around it. The parsed query is used up.
Query read_query(Analyzer& analyzer, duckdb::QueryNode& parsed, const Scope* outer);
Query select_from(TableNode table, const Arguments& values);
Relation as_relation(Analyzer& analyzer, Query query);
/// `is_filter` says that NULL and false mean the same to the caller.
Typed read_subquery(Analyzer& analyzer, const duckdb::SubqueryExpression& parsed, const Scope& scope,
                    bool is_filter);

// relations.cc
Relation read_relation(Analyzer& analyzer, TableNode parsed, const Scope* outer);
/// If the expression is a call of a generator, its columns, for a select list.
std::optional<Arguments> read_generator(Analyzer& analyzer, const Parsed& parsed, const Scope& scope,
                                        bool is_outer);
void rename_columns(std::span<Typed> values, const std::vector<std::string>& names);

// pivots.cc
Relation read_pivot(Analyzer& analyzer, duckdb::PivotRef& parsed, const Scope* outer);

// ../rewrite.cc
/// The call by which a command stores a value, or without one the column's default.
Typed read_stored(Analyzer& analyzer, const duckdb::FunctionExpression& call,
                  const std::optional<Typed>& value);
/// For Iceberg's own functions, which DuckDB has too.
Typed call_as_it_is(Analyzer& analyzer, const duckdb::FunctionExpression& call, const Arguments& arguments);

}  // namespace bergy::sql::spark
