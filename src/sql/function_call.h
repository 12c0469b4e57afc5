// Builds a call of one of DuckDB's functions, to be put into a bound plan.
#pragma once

#include <duckdb/function/function_binder.hpp>

#include <string>
#include <utility>

namespace bergy::sql {

/// A bound call of a function in DuckDB's catalog, which survives the optimiser's copies of a plan.
template <typename... Arguments>
duckdb::unique_ptr<duckdb::Expression> call_function(duckdb::ClientContext& context, const std::string& name,
                                                     Arguments... arguments) {
  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> children;
  (children.push_back(std::move(arguments)), ...);
  duckdb::ErrorData error;
  auto call =
      duckdb::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, name, std::move(children), error);
  if (!call) error.Throw();
  return call;
}

}  // namespace bergy::sql
