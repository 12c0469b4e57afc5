// Says what a manifest proves of all the rows of a data file, for answers that do not read them.
#pragma once

#include "bergy/spec/pruning.h"

namespace bergy {

/// From the file's partition and its statistics of the field. The bounds of a string need not be valid text.
ValueRange proven_range(const DataFile& file, const Field& field, const TableMetadata& metadata);

/// True only if every row passes the pruners' filter.
bool is_proven_to_match(const DataFile& file, Pruners& pruners);

}  // namespace bergy
