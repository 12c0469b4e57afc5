#pragma once

#include <vector>

#include "bergy/types.h"

namespace bergy::ingest {

/// A file's fields as a table of this version can have them: optional, without ids, and in version 1 or 2
/// with microseconds for nanoseconds, which refuses any value that would change.
std::vector<Field> storable_fields(const std::vector<Field>& fields, int format_version);

/// Adds, at any depth, the fields that only `more` has, and widens the types that it has wider.
/// Where two types differ otherwise the first stays, and each value of the second must fit it.
void add_fields(std::vector<Field>& fields, const std::vector<Field>& more);

}  // namespace bergy::ingest
