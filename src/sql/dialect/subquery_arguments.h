// Runs the subqueries that choose a snapshot first, and puts their values in their place.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sql/dialect/tokens.h"

namespace bergy::sql {

/// DuckDB needs to know which snapshot a query reads before it runs any of it. So a subquery in an argument
/// of `iceberg_scan`, `iceberg_changes` or `iceberg_appends`, or after AS OF, is run first, and this puts its
/// value in its place. `evaluate` gives an expression's value as SQL.
///
/// Throws UnsupportedError where that would change the meaning: in what is kept to be run later, such as a
/// view, and for a subquery that reads a table of the statement's own WITH.
std::vector<Token> resolve_subquery_arguments(Tokens statement,
                                              const std::function<std::string(Tokens)>& evaluate);

}  // namespace bergy::sql
