// Finds the fields that have become required between two schemas.
#pragma once

#include <vector>

#include "bergy/types.h"

namespace bergy::table {

/// The required fields of `after` for which a row that was written with `before` may have no value.
std::vector<const Field*> newly_required_fields(const Schema& before, const Schema& after);

}  // namespace bergy::table
