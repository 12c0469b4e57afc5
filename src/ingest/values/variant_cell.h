#pragma once

#include "bergy/value.h"
#include "ingest/cell.h"

namespace bergy::ingest {

/// A JSON value as a variant: the list [metadata, value]. A number with a point is a decimal, and keeps
/// its digits. A CSV field is the number or boolean that it spells, or else a string. Throws CellError.
Value to_variant(const Cell& cell);

}  // namespace bergy::ingest
