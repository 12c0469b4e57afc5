// Keeps DuckDB from simplifying an expression where that would change its result.
#pragma once

#include <duckdb/optimizer/expression_rewriter.hpp>

namespace bergy::sql {

/// Confines those of DuckDB's rules for expressions that can change a result to the cases where they cannot.
/// The rewriter must not have run on the plan yet.
void guard_rewrite_rules(duckdb::ExpressionRewriter& rewriter, duckdb::LogicalOperator& plan);

}  // namespace bergy::sql
