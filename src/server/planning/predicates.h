#pragma once

#include "format/filter.h"
#include "format/json.h"

namespace bergy::server {

/// A filter that passes at least the rows that the protocol's predicate does. Clients differ on NULL, NaN and
/// -0.0, and apply their own predicate again, so where in doubt it passes more.
format::Filter filter_from_json(format::Json predicate, const Schema& schema);

}  // namespace bergy::server
