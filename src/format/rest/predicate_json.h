// Turns the REST protocol's JSON predicate into a filter for scan planning.
#pragma once

#include "base/json.h"
#include "bergy/spec/filter.h"

namespace bergy {

/// A filter that passes at least the rows that the protocol's predicate does. Clients differ on NULL, NaN and
/// -0.0, and apply their own predicate again, so where in doubt it passes more. Throws
/// InvalidInputError, or CorruptFileError for JSON of another shape.
Filter filter_from_json(Json predicate, const Schema& schema);

}  // namespace bergy
