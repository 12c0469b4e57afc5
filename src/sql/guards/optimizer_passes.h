// Runs DuckDB's optimisers one by one, so that each query can leave out others.
#pragma once

#include <duckdb.hpp>
#include <duckdb/optimizer/optimizer.hpp>

#include <set>

// DuckDB can only disable an optimiser for the whole database, in a set that every session reads with no
// lock. So bergy never writes that set. It hides the plan while DuckDB would optimise it, and then calls the
// same optimisers itself.
namespace bergy::sql {

using Optimizers = std::set<duckdb::OptimizerType>;

/// Call it when all other extensions of the optimiser are registered, since later ones would get no plan.
void hide_plans_from_optimizers(duckdb::DBConfig& config);

/// For the first extension that runs after DuckDB's optimisers. False if the plan was not hidden, as one of a
/// single step is not.
bool bring_back(duckdb::unique_ptr<duckdb::LogicalOperator>& plan);

/// Those that the user has disabled are left out too.
void run_optimizers(duckdb::Optimizer& optimizer, duckdb::unique_ptr<duckdb::LogicalOperator>& plan,
                    const Optimizers& left_out);

}  // namespace bergy::sql
