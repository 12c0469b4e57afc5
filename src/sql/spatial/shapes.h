// Gives SQL the type GEOGRAPHY, and `st_intersects_extent` by the library's rule.
#pragma once

#include <duckdb/planner/expression/bound_function_expression.hpp>

#include <span>
#include <vector>

#include "bergy/spec/spatial.h"

namespace bergy::sql {

void add_spatial_types(duckdb::DatabaseInstance& database);

/// Whether it tests a shape against another, or against the four sides of a box.
bool is_extent_test(const duckdb::BoundFunctionExpression& call);

/// The boxes that such a test's other arguments stand for, none of which is NULL. Throws InvalidInputError.
std::vector<Box> boxes_in(std::span<const duckdb::Value> arguments, Edges edges);

}  // namespace bergy::sql
